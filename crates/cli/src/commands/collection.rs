use skillyard_api::{Collection, CollectionChange, CollectionKind, CollectionSettings, NewCollection};
use skillyard_format::CollectionName;

use crate::{Context, DONE, Outcome, output::joined};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the collections on which you hold a right
    List,
    /// Create an empty collection
    #[command(alias = "add")]
    Create {
        #[arg(value_name = "C")]
        name: CollectionName,
    },
    /// Delete a collection that holds no skill
    Delete {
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
        /// How many approvals a release needs, from people with publish who wrote none of the changes
        #[arg(long, group = "setting", value_name = "N")]
        reviews: Option<u8>,
        /// Release to everyone only what an eval found better than the current release
        #[arg(long, group = "setting", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, value_name = "on|off")]
        eval_gate: Option<bool>,
        /// Let AI clients change what agents get without the person's confirmation in the browser
        #[arg(long, group = "setting", value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true, value_name = "on|off")]
        ai_publish: Option<bool>,
        /// Whether it holds the team's policy or a vendor's knowledge
        #[arg(long, group = "setting", value_name = "policy|vendor")]
        kind: Option<CollectionKind>,
    },
}

pub(crate) fn run(cx: &Context, command: Command) -> Outcome {
    let client = cx.connection.client()?;
    let table = |collections: &[Collection]| {
        let row = |it: &Collection| {
            let CollectionSettings { kind, lean, reviews, ai_publish, eval_gate } = it.settings;
            let [eval_gate, lean, ai_publish] =
                [eval_gate, lean, ai_publish].map(|on| if on { "on" } else { "off" }.to_owned());
            let (name, live) = (it.name.to_string(), it.live_skills.to_string());
            [
                name,
                kind.to_string(),
                live,
                reviews.to_string(),
                eval_gate,
                lean,
                ai_publish,
                joined(&it.profiles),
                joined(&it.rights),
            ]
        };
        let header = [
            "COLLECTION",
            "KIND",
            "LIVE SKILLS",
            "REVIEWS",
            "EVAL GATE",
            "LEAN",
            "AI PUBLISH",
            "PROFILES",
            "YOUR RIGHTS",
        ];
        cx.out.table(header, collections.iter().map(row));
    };
    match command {
        Command::List => cx.out.result(&client.collections()?, |list| table(&list.collections)),
        Command::Set { name, lean, reviews, eval_gate, ai_publish, kind } => cx.out.result(
            &client.change_collection(&name, &CollectionChange { kind, lean, reviews, ai_publish, eval_gate })?,
            |changed| {
                table(std::slice::from_ref(&changed.collection));
                changed
                    .over
                    .iter()
                    .for_each(|skill| cx.out.status("warning", format_args!("{name}/{}: {}", skill.name, skill.error)));
                if !changed.over.is_empty() {
                    cx.out.line("What is live stays live. Their next revisions must be within the caps.");
                }
            },
        ),
        Command::Delete { name } => {
            client.delete_collection(&name)?;
            cx.out.result(&serde_json::json!({"deleted": name}), |_| {
                cx.out.line(format_args!("Deleted the collection {name}."))
            });
        }
        Command::Create { name } => {
            cx.out.result(&client.create_collection(&NewCollection { name })?, |it| {
                cx.out.line(format_args!("Created the collection {}.", it.name))
            });
        }
    }
    DONE
}
