//! Writes valid skills of realistic sizes. The same seed and count give the same bytes.

mod sizes;
mod text;
mod words;

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use self::{
    sizes::{MIN_FILE_BYTES, Sizes},
    text::Writer,
    words::Vocabulary,
};
use crate::{interrupt, report::size};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A new or empty folder
    dir: PathBuf,
    /// How many skills to write
    #[arg(long, default_value_t = 200, value_name = "N")]
    skills: usize,
    #[command(flatten)]
    seed: Seed,
}

#[derive(clap::Args)]
pub(crate) struct Seed {
    /// The same seed gives the same skills
    #[arg(long, default_value_t = 1, value_name = "S")]
    pub(crate) seed: u64,
}

#[derive(Default)]
pub(crate) struct Generated {
    pub(crate) names: Vec<String>,
    files: usize,
    bytes: u64,
}

impl std::fmt::Display for Generated {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} generated skills, {} files, {}", self.names.len(), self.files, size(self.bytes))
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    println!("{}", skills(&args.dir, args.skills, args.seed.seed)?);
    Ok(())
}

pub(crate) fn skills(folder: &Path, count: usize, seed: u64) -> Result<Generated> {
    smallest(folder, count, seed, 1.0)
}

/// Skills like that `part` of public ones which is smallest.
pub(crate) fn smallest(folder: &Path, count: usize, seed: u64, part: f64) -> Result<Generated> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    ensure!(fs::read_dir(folder)?.next().is_none(), "{} is not empty", folder.display());
    let mut rng = Rng::with_seed(seed);
    let (vocabulary, mut generated) = (Vocabulary::new(&mut rng), Generated::default());
    for (number, sizes) in sizes::draw(count, part, &mut rng).iter().enumerate() {
        interrupt::check()?;
        let mut writer = Writer::new(&vocabulary, rng.fork());
        let name = format!("{}-{}-{number}", writer.term(), writer.term());
        for (path, bytes) in files(&name, sizes, &mut writer) {
            let file = folder.join(&name).join(&path);
            fs::create_dir_all(file.parent().context("a file needs a folder")?)?;
            fs::write(&file, &bytes)?;
            if path.starts_with("scripts/") {
                fs::set_permissions(&file, Permissions::from_mode(0o755))?;
            }
            generated.files += 1;
            generated.bytes += bytes.len() as u64;
        }
        generated.names.push(name);
    }
    Ok(generated)
}

pub(crate) fn markdown(bytes: usize, seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    Writer::new(&Vocabulary::new(&mut rng), rng).markdown(bytes)
}

fn files(name: &str, sizes: &Sizes, writer: &mut Writer<'_>) -> Vec<(String, Vec<u8>)> {
    // A JSON string is also a quoted YAML string.
    let head =
        format!("---\nname: {name}\ndescription: {}\n---\n\n", Value::from(writer.description(sizes.description)));
    let body = writer.markdown(sizes.skill_md.saturating_sub(head.len()).max(MIN_FILE_BYTES));
    let mut files = vec![("SKILL.md".into(), (head + &body).into_bytes())];

    // A few files hold most of a skill's bytes.
    let weights: Vec<_> = (0..sizes.other_files).map(|_| (4.0 * writer.rng.f64()).exp()).collect();
    let bytes_per_weight = sizes.other_bytes as f64 / weights.iter().sum::<f64>();
    for (number, weight) in weights.iter().enumerate() {
        let bytes = ((weight * bytes_per_weight) as usize).max(MIN_FILE_BYTES);
        let stem = format!("{}-{number}", writer.term());
        files.push(match writer.rng.u8(..100) {
            0..70 => (format!("references/{stem}.md"), writer.markdown(bytes).into_bytes()),
            70..95 => (format!("scripts/{stem}.py"), writer.script(bytes).into_bytes()),
            _ => {
                let mut noise = vec![0; bytes];
                writer.rng.fill(&mut noise);
                (format!("assets/{stem}.png"), noise)
            }
        });
    }
    files
}
