//! Whatever is taken from an upload comes back the same from an export of it.
#![no_main]

use skillyard_format::{
    archive::ArchiveWriter,
    import::{prepare, settle_names},
    source::Source,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(found) = Source::from_upload("upload", bytes.to_vec().into()).and_then(|source| source.find_skills()) else {
        return;
    };
    let prepared = found.candidates.iter().filter_map(|candidate| prepare(candidate).ok()).collect();
    for skill in settle_names(prepared, &[]).into_iter().flatten() {
        let mut archive = ArchiveWriter::tar(Vec::new());
        archive.add(skill.bundle.name().as_str(), skill.bundle.files()).unwrap();
        let again = Source::from_upload("export", archive.finish().unwrap().into()).unwrap().find_skills().unwrap();
        assert_eq!(prepare(&again.candidates[0]).unwrap().bundle.files(), skill.bundle.files());
    }
});
