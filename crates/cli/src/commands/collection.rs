use skillyard_api::{Collection, CollectionChange, NewCollection};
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
    /// Change a collection's settings
    #[command(group = clap::ArgGroup::new("setting").required(true).multiple(true))]
    Set {
        #[arg(value_name = "C")]
        name: CollectionName,
        /// Cap skills at a 20 KiB body, 32 KiB a file and 25 files, one level deep in references/, scripts/ or assets/
        #[arg(long, group = "setting", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, value_name = "on|off")]
        lean: Option<bool>,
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
        Command::Set { name, lean } => {
            cx.out.result(&client.change_collection(&name, &CollectionChange { lean })?, |changed| {
                table(std::slice::from_ref(&changed.collection));
                changed
                    .over
                    .iter()
                    .for_each(|skill| cx.out.status("warning", format_args!("{name}/{}: {}", skill.name, skill.error)));
                if !changed.over.is_empty() {
                    cx.out.line("What is live stays live. Their next revisions must be within the caps.");
                }
            })
        }
        Command::Create { name } => {
            cx.out.result(&client.create_collection(&NewCollection { name })?, |it| {
                cx.out.line(format_args!("Created the collection {}.", it.name))
            });
        }
    }
    DONE
}
