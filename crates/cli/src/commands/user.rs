use std::collections::BTreeSet;

use anyhow::Context as _;
use skillyard_api::{ClientError, ErrorCode, Grant, NewUser, Reach, Right, User, UserChange};
use skillyard_format::{CollectionName, UserName};

use crate::{
    Context, DONE, Outcome,
    output::{Output, joined, minute},
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a user, who can do nothing until allowed on a profile or granted a right
    #[command(alias = "create")]
    Add {
        /// A handle or an e-mail address
        user: UserName,
        /// Give every right on every collection, and control of the server
        #[arg(long)]
        admin: bool,
        /// A service account: it has tokens, and never signs in
        #[arg(long)]
        service: bool,
    },
    /// Add a person, and print a link that signs them in once, within seven days
    Invite { user: UserName },
    /// Print such a link for a person who exists: an invitation, or the way back in without a password
    Link { user: UserName },
    /// Say what a user or a group can reach, and why
    Reach { user: UserName },
    /// Make a user an admin, or no longer one
    Set {
        user: UserName,
        #[arg(long, required = true, value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, value_name = "on|off")]
        admin: Option<bool>,
    },
    /// List users and their rights
    List,
    /// Stop a user's tokens from working, at once. Nobody is deleted, since history names them
    #[command(aliases = ["remove", "delete"])]
    Disable { user: UserName },
    /// Let a disabled user back in
    Enable { user: UserName },
}

#[derive(clap::Args)]
pub(crate) struct GrantArgs {
    /// A user or a group
    user: UserName,
    /// read (see drafts, export), author (save drafts) or publish (change what clients get). None implies another, so list them: read,author
    #[arg(value_name = "RIGHT", value_parser = |list: &str| list.split(',').map(|it| it.trim().parse()).collect::<Result<BTreeSet<Right>, _>>())]
    rights: BTreeSet<Right>,
    #[arg(value_name = "C")]
    collection: CollectionName,
    /// Take the right away
    #[arg(long)]
    revoke: bool,
}

pub(crate) fn run(cx: &Context, command: Command) -> Outcome {
    let client = cx.connection.client()?;
    let user = match command {
        Command::Add { user, admin, service } => client.add_user(&NewUser { name: user, admin, service }),
        Command::Disable { user } => {
            let disabled = client.change_user(&user, &UserChange { disabled: Some(true), admin: None })?;
            cx.out.hint(format_args!(
                "{user} is shut out, until `skillyard user enable {user}` brings their tokens and rights back. \
                 `skillyard list --orphaned` shows the skills that need a new owner."
            ));
            Ok(disabled)
        }
        Command::Enable { user } => client.change_user(&user, &UserChange { disabled: Some(false), admin: None }),
        Command::Set { user, admin } => client.change_user(&user, &UserChange { disabled: None, admin }),
        Command::Invite { user } => {
            let added = client.add_user(&NewUser { name: user.clone(), admin: false, service: false });
            if matches!(&added, Err(ClientError::Refused(refusal)) if refusal.code == ErrorCode::Conflict) {
                anyhow::bail!("{user} exists already. For a new link, run `skillyard user link {user}`.");
            }
            added?;
            let linked = run(cx, Command::Link { user: user.clone() })?;
            cx.out.hint(format_args!(
                "To load skills, {user} needs `skillyard profile allow P {user}`, and to edit them, `skillyard grant {user} read,author C`."
            ));
            return Ok(linked);
        }
        Command::Link { user } => {
            cx.out.result(&client.create_sign_in_link(&user)?, |link| {
                cx.out.line(&link.url);
                cx.out.hint(format_args!("It signs {user} in once, until {}.", minute(link.expires_at)));
            });
            return DONE;
        }
        Command::Reach { user } => {
            cx.out.result(&client.reach(&user)?, |reach| describe_reach(&cx.out, reach));
            return DONE;
        }
        Command::List => {
            cx.out.result(&client.users()?, |list| table(&cx.out, &list.users));
            return DONE;
        }
    };
    show(&cx.out, user?)
}

pub(crate) fn grant(cx: &Context, GrantArgs { user, rights, collection, revoke }: GrantArgs) -> Outcome {
    let client = cx.connection.client()?;
    let set = |&right| client.set_grant(&user, &Grant { collection: collection.clone(), right }, !revoke);
    let changed = rights.iter().map(set).collect::<Result<Vec<_>, _>>()?.pop().context("name a right")?;
    let mut held = client.reach(&user)?.rights;
    held.retain(|it| it.collection == collection);
    for it in held.iter().filter(|it| revoke && rights.contains(&it.right)) {
        cx.out.hint(format_args!("{user} may still {} {collection}, because: {}.", it.right, joined(&it.because)));
    }
    if !held.is_empty() && held.iter().all(|it| it.right != Right::Read) {
        cx.out.hint(format_args!(
            "To see or pull its drafts, {user} also needs `skillyard grant {user} read {collection}`."
        ));
    }
    show(&cx.out, changed)
}

pub(crate) fn show(out: &Output, user: User) -> Outcome {
    out.result(&user, |user| table(out, std::slice::from_ref(user)));
    DONE
}

pub(crate) fn grants(grants: &[Grant]) -> String {
    joined(&grants.iter().map(|grant| format!("{} {}", grant.right, grant.collection)).collect::<Vec<_>>())
}

fn table(out: &Output, users: &[User]) {
    let row = |user: &User| {
        let status = if user.disabled { "disabled" } else { "active" };
        let rights = if user.admin { "admin".into() } else { grants(&user.grants) };
        [user.name.to_string(), user.kind.to_string(), status.into(), joined(&user.groups), rights]
    };
    out.table(["NAME", "KIND", "STATUS", "GROUPS", "OWN RIGHTS"], users.iter().map(row));
}

fn describe_reach(out: &Output, reach: &Reach) {
    if reach.profiles.is_empty() && reach.rights.is_empty() {
        return out.line(format_args!(
            "{} {}can reach nothing.",
            reach.user,
            if reach.disabled { "is disabled, and " } else { "" }
        ));
    }
    let profiles = reach
        .profiles
        .iter()
        .map(|it| ["load".into(), format!("profile {} ({})", it.name, joined(&it.collections)), joined(&it.because)]);
    let rights = reach
        .rights
        .iter()
        .map(|it| [it.right.to_string(), format!("collection {}", it.collection), joined(&it.because)]);
    out.table(["MAY", "WHAT", "BECAUSE"], profiles.chain(rights));
}
