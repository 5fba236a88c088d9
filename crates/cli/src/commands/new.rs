use std::path::PathBuf;

use anyhow::ensure;
use skillyard_format::{Files, SkillName, skeleton};

use crate::{Context, DONE, Outcome, disk};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Lower-case words joined by hyphens, such as qualify-lead
    name: SkillName,
    /// Where the skill's folder is made
    #[arg(long, default_value = ".", value_name = "DIR")]
    dir: PathBuf,
}

pub(crate) fn run(cx: &Context, Args { name, dir }: Args) -> Outcome {
    let (folder, files) = (dir.join(name.as_str()), skeleton(&name));
    let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists already. Choose another name, or another place with --dir.", folder.display());
    disk::write(&folder, &Files::new(), &files)?;
    let path = folder.to_string_lossy();
    cx.out.result(&serde_json::json!({"name": name, "path": path, "files": files.keys().collect::<Vec<_>>()}), |_| {
        files.keys().for_each(|file| cx.out.status("created", format_args!("{path}/{file}")));
        cx.out.line(format_args!("Answer the questions in SKILL.md, check them with `skillyard lint {path}`, and try it with `skillyard preview {path}`."));
    });
    DONE
}
