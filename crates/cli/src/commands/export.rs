use std::{
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use serde::Serialize;
use serde_json::json;
use skillyard_api::{ArchiveFormat, Client, ExportQuery};
use skillyard_format::{Files, SkillName, archive::read_export};

use crate::{Context, DONE, Outcome, base::Base, disk, failure_if, output::counted, progress, target::Target};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(value_name = "C[/NAME]")]
    target: Target,
    /// A file ending in .zip or .skill, or else a folder. Each skill gets a folder of its own in it
    #[arg(long, short, value_name = "PATH")]
    out: PathBuf,
    /// Replace skills in the folder that differ from the registry's
    #[arg(long)]
    force: bool,
}

#[derive(Serialize)]
struct Exported {
    name: SkillName,
    /// `written`, `unchanged` or `refused`.
    status: &'static str,
    error: Option<String>,
}

pub(crate) fn run(cx: &Context, args: Args) -> Outcome {
    let client = cx.connection.client()?;
    if args
        .out
        .extension()
        .is_some_and(|extension| ["zip", "skill"].iter().any(|zip| extension.eq_ignore_ascii_case(zip)))
    {
        let bytes = to_zip(&client, &args.target, &args.out)?;
        cx.out.result(&json!({"out": args.out.to_string_lossy(), "bytes": bytes}), |_| {
            cx.out.status("written", args.out.display())
        });
        return DONE;
    }
    let query = ExportQuery { skill: args.target.skill.clone(), revision: None, format: Some(ArchiveFormat::Tar) };
    let (mut skills, counter) = (Vec::new(), progress::counter("Exporting"));
    read_export(client.export(&args.target.collection, &query)?, |name, files| -> Result<()> {
        let (status, error) = match to_folder(&args.out.join(name.as_str()), &files, args.force) {
            Ok(status) => (status, None),
            Err(error) => ("refused", Some(format!("{error:#}"))),
        };
        skills.push(Exported { name, status, error });
        counter.inc(1);
        Ok(())
    })
    .context("the export broke off")?;
    drop(counter);
    let refused: Vec<_> = skills.iter().filter_map(|skill| skill.error.as_ref()).collect();
    cx.out.result(&json!({"out": args.out.to_string_lossy(), "skills": skills}), |_| {
        refused.iter().for_each(|error| cx.out.status("refused", error));
        cx.out.line(format_args!(
            "Exported {} to {}.",
            counted(skills.len() - refused.len(), "skill"),
            args.out.display()
        ));
    });
    failure_if(!refused.is_empty())
}

fn to_zip(client: &Client, target: &Target, out: &Path) -> Result<u64> {
    let zip = client.export(
        &target.collection,
        &ExportQuery { skill: target.skill.clone(), revision: None, format: Some(ArchiveFormat::Zip) },
    )?;
    let cannot_write = || format!("cannot write {}", out.display());
    let mut file = disk::beside(out, false).with_context(cannot_write)?;
    let bytes =
        io::copy(&mut progress::download("Exporting").wrap_read(zip), &mut file).context("the export broke off")?;
    file.persist(out).with_context(cannot_write)?;
    Ok(bytes)
}

fn to_folder(folder: &Path, files: &Files, force: bool) -> Result<&'static str> {
    let before = disk::read(folder)?;
    if before.as_ref() == Some(files) {
        return Ok("unchanged");
    }
    // Its record of the base would no longer be true, and the next push could undo a colleague's edit.
    anyhow::ensure!(
        Base::read(folder)?.is_none(),
        "{} was pulled. Bring it up to date with `skillyard pull`.",
        folder.display()
    );
    anyhow::ensure!(
        before.is_none() || force,
        "{} holds something else. Export to a new folder, or replace it with --force.",
        folder.display()
    );
    disk::write(folder, &before.unwrap_or_default(), files).map(|()| "written")
}
