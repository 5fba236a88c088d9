use skillyard_api::{Grant, NewUser, Right, User, UserChange};
use skillyard_format::{CollectionName, UserName};

use crate::{
    Context, DONE, Outcome,
    output::{Output, joined},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a user, who can do nothing until allowed on a profile or granted a right
    Add {
        /// A handle or an e-mail address
        user: UserName,
        /// Give every right on every collection, and control of the server
        #[arg(long)]
        admin: bool,
    },
    /// List users and their rights
    List,
    /// Stop a user's tokens from working, at once
    Disable { user: UserName },
    /// Let a disabled user back in
    Enable { user: UserName },
}

#[derive(clap::Args)]
pub(crate) struct GrantArgs {
    user: UserName,
    /// read (see drafts, export), author (save drafts) or publish (change what clients get). None implies another
    right: Right,
    #[arg(value_name = "C")]
    collection: CollectionName,
    /// Take the right away
    #[arg(long)]
    revoke: bool,
}

pub(crate) fn run(cx: &Context, command: Command) -> Outcome {
    let client = cx.connection.client()?;
    let user = match command {
        Command::Add { user, admin } => client.add_user(&NewUser { name: user, admin }),
        Command::Disable { user } => client.change_user(&user, &UserChange { disabled: true }),
        Command::Enable { user } => client.change_user(&user, &UserChange { disabled: false }),
        Command::List => {
            cx.out.result(&client.users()?, |list| table(&cx.out, &list.users));
            return DONE;
        }
    };
    show(&cx.out, user?)
}

pub(crate) fn grant(cx: &Context, GrantArgs { user, right, collection, revoke }: GrantArgs) -> Outcome {
    show(&cx.out, cx.connection.client()?.set_grant(&user, &Grant { collection, right }, !revoke)?)
}

fn show(out: &Output, user: User) -> Outcome {
    out.result(&user, |user| table(out, std::slice::from_ref(user)));
    DONE
}

fn table(out: &Output, users: &[User]) {
    let row = |user: &User| {
        let grants: Vec<_> = user.grants.iter().map(|grant| format!("{} {}", grant.right, grant.collection)).collect();
        let status = if user.disabled { "disabled" } else { "active" };
        [user.name.to_string(), status.into(), if user.admin { "admin".into() } else { joined(&grants) }]
    };
    out.table(["USER", "STATUS", "RIGHTS"], users.iter().map(row));
}
