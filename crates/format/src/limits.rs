//! The sizes past which input is refused.

pub const KIB: u64 = 1024;
pub const MIB: u64 = 1024 * KIB;

/// Files in one skill, as the Skills extension fixes it.
pub const SKILL_FILES: usize = 512;
/// Bytes in one skill, as the Skills extension fixes it.
pub const SKILL_BYTES: u64 = 16 * MIB;

pub const NAME_CHARS: usize = 64;
pub const DESCRIPTION_CHARS: usize = 1024;
pub const COMPATIBILITY_CHARS: usize = 500;

pub const FRONTMATTER_BYTES: usize = 64 * KIB as usize;
pub const FRONTMATTER_DEPTH: usize = 16;
pub const FRONTMATTER_ALIASES: usize = 32;

pub const PATH_BYTES: usize = 1024;
pub const PATH_SEGMENT_BYTES: usize = 255;

/// Unpacked bytes in one upload.
pub const UPLOAD_BYTES: u64 = 256 * MIB;
/// Entries in one archive.
pub const UPLOAD_ENTRIES: usize = 100_000;

/// Writes a size as people read it, rounding up so that "over the limit" never prints as the limit.
pub fn readable(bytes: u64) -> String {
    let (unit, name) = match bytes {
        ..KIB => return format!("{bytes} B"),
        KIB..MIB => (KIB, "KiB"),
        _ => (MIB, "MiB"),
    };
    let tenths = bytes.saturating_mul(10).div_ceil(unit);
    match tenths % 10 {
        0 => format!("{} {name}", tenths / 10),
        tenth => format!("{}.{tenth} {name}", tenths / 10),
    }
}
