use skillyard_api::{Collection, NewCollection};
use skillyard_format::CollectionName;

use crate::{Context, DONE, Outcome, output::joined};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the collections on which you hold a right
    List,
    /// Create an empty collection
    Create {
        #[arg(value_name = "C")]
        name: CollectionName,
    },
}

pub(crate) fn run(cx: &Context, command: Command) -> Outcome {
    let client = cx.connection.client()?;
    let table = |collections: &[Collection]| {
        let row = |it: &Collection| {
            let lean = if it.lean { "on" } else { "off" };
            [it.name.to_string(), it.live_skills.to_string(), lean.into(), joined(&it.profiles), joined(&it.rights)]
        };
        cx.out.table(["COLLECTION", "LIVE SKILLS", "LEAN", "PROFILES", "YOUR RIGHTS"], collections.iter().map(row));
    };
    match command {
        Command::List => cx.out.result(&client.collections()?, |list| table(&list.collections)),
        Command::Create { name } => {
            cx.out.result(&client.create_collection(&NewCollection { name })?, |it| {
                cx.out.line(format_args!("Created the collection {}.", it.name))
            });
        }
    }
    DONE
}
