//! What editors, tools and operating systems leave in folders.

/// The file in which `pull` records which revisions a folder is based on.
pub const BASE_FILE: &str = ".skillyard.json";
/// The file in which `sync` records what it has written, and the folder in which it prepares that.
pub const SYNC_LOCK: &str = ".skillyard-lock.json";
pub const SYNC_FOLDER: &str = ".skillyard-sync";

pub fn is_clutter(name: &str) -> bool {
    reason(name).is_some()
}

/// Why a file or folder with this name is never part of a skill.
pub(crate) fn reason(name: &str) -> Option<&'static str> {
    let name = name.to_ascii_lowercase();
    let is_env_template =
        || name.split(['.', '-', '_']).any(|word| ["example", "sample", "template", "dist"].contains(&word));
    Some(match name.as_str() {
        ".git" | ".hg" | ".svn" | ".jj" | BASE_FILE | SYNC_LOCK | SYNC_FOLDER => "version control data",
        "node_modules" | ".venv" | "site-packages" | ".tox" => "installed packages",
        "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache" | ".ipynb_checkpoints" => "a tool's cache",
        ".ds_store" | "__macosx" | "icon\r" | "thumbs.db" | "desktop.ini" | "nul" => "made by the operating system",
        name if name.starts_with("._") || name.ends_with("zone.identifier") => "made by the operating system",
        name if name.ends_with(".pyc") => "a tool's cache",
        name if name == ".idea" || name.ends_with(".swp") || name.ends_with('~') => "an editor's working file",
        name if name.starts_with(".#") || name.starts_with("~$") => "an editor's working file",
        name if (name == ".envrc" || name.ends_with(".env") || name.starts_with(".env.")) && !is_env_template() => {
            "it may hold secrets"
        }
        _ => return None,
    })
}
