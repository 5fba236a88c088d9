use skillyard_api::{Group, GroupChange, NewGroup};
use skillyard_format::UserName;

use super::user::grants;
use crate::{Context, DONE, Outcome, output::joined};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a group. `grant` and `profile allow` take its name as they take a user's
    #[command(alias = "create")]
    Add {
        group: UserName,
        /// At each single sign-on, a person is in the group exactly if the provider's groups claim holds this value
        #[arg(long, value_name = "VALUE")]
        claim: Option<String>,
    },
    /// List groups with their members and rights
    List,
    /// Put users in a group
    Join(Members),
    /// Take users out of a group
    Leave(Members),
}

#[derive(clap::Args)]
pub(crate) struct Members {
    group: UserName,
    #[arg(required = true, value_name = "USER")]
    users: Vec<UserName>,
}

pub(crate) fn run(cx: &Context, command: Command) -> Outcome {
    let client = cx.connection.client()?;
    let table = |groups: &[Group]| {
        let row = |it: &Group| {
            [it.name.to_string(), it.claim.clone().unwrap_or("-".into()), grants(&it.grants), joined(&it.members)]
        };
        cx.out.table(["GROUP", "CLAIM", "RIGHTS", "MEMBERS"], groups.iter().map(row));
    };
    let group = match command {
        Command::Add { group, claim } => client.add_group(&NewGroup { name: group, claim }),
        Command::Join(Members { group, users }) => {
            client.change_group(&group, &GroupChange { join: users, ..Default::default() })
        }
        Command::Leave(Members { group, users }) => {
            client.change_group(&group, &GroupChange { leave: users, ..Default::default() })
        }
        Command::List => {
            cx.out.result(&client.groups()?, |list| table(&list.groups));
            return DONE;
        }
    };
    cx.out.result(&group?, |group| table(std::slice::from_ref(group)));
    DONE
}
