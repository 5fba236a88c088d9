//! Full-text search over names, descriptions, bodies and trigger tests.
//!
//! The index is keyed by the revision's digest, so it is never wrong, only incomplete, and can be deleted at any time.

mod rank;
mod words;

use std::{fs, path::Path, sync::Arc};

use foldhash::HashMap;
use skillyard_format::{Digest, body_start};
use tantivy::{
    IndexWriter, ReloadPolicy, Searcher, TantivyDocument, Term,
    directory::{Directory, MmapDirectory, RamDirectory},
    schema::{FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions},
};
pub use words::terms;

use crate::Release;

pub type SearchError = tantivy::TantivyError;

const WORDS: &str = "words";
const ALL_WORDS: &str = "all words";
const DIGEST: &str = "digest";
const WRITER_BYTES: usize = 32 << 20;
/// Past this, a body is data rather than a description of a task.
const INDEXED_BYTES: usize = 512 << 10;

struct TextField {
    name: &'static str,
    analyzer: &'static str,
    /// What one occurrence counts.
    weight: f32,
    /// BM25's b: how much less it counts in a long text.
    by_length: f32,
}

const FIELDS: [TextField; 5] = [
    TextField { name: "name", analyzer: ALL_WORDS, weight: 12.0, by_length: 0.75 },
    TextField { name: "description", analyzer: WORDS, weight: 6.0, by_length: 0.75 },
    TextField { name: "body", analyzer: WORDS, weight: 1.0, by_length: 0.95 },
    TextField { name: "triggers", analyzer: WORDS, weight: 4.0, by_length: 0.75 },
    TextField { name: "pairs", analyzer: "raw", weight: 3.0, by_length: 0.75 },
];
/// Neighbouring terms of the name and the description. Those of bodies would more than double the index.
const PAIRS: usize = 4;

type TextFields = [Field; FIELDS.len()];

pub struct Index {
    index: tantivy::Index,
    digest: Field,
    text: TextFields,
}

/// The index as it was at one moment.
pub struct Snapshot {
    searcher: Searcher,
    text: TextFields,
    /// Numbered through all segments.
    documents: HashMap<Digest, usize>,
    /// Of each field, in each document.
    lengths: [Vec<u32>; FIELDS.len()],
    epoch: Option<usize>,
    scopes: rank::Scopes,
}

/// Changes to the index that become visible together.
pub struct Update<'a> {
    index: &'a Index,
    writer: IndexWriter,
    epoch: usize,
}

impl Index {
    /// Opens the index in `folder`. One that cannot be read is replaced by an empty one.
    pub fn open(folder: &Path) -> Result<(Self, Snapshot), SearchError> {
        Self::open_as_it_is(folder).or_else(|_| {
            fs::remove_dir_all(folder)?;
            Self::open_as_it_is(folder)
        })
    }

    fn open_as_it_is(folder: &Path) -> Result<(Self, Snapshot), SearchError> {
        fs::create_dir_all(folder)?;
        Self::open_in(MmapDirectory::open(folder)?)
    }

    pub fn in_memory() -> Result<Self, SearchError> {
        Ok(Self::open_in(RamDirectory::create())?.0)
    }

    fn open_in(directory: impl Directory) -> Result<(Self, Snapshot), SearchError> {
        let options = |field: usize| {
            let indexing = TextFieldIndexing::default().set_index_option(IndexRecordOption::WithFreqs);
            TextOptions::default().set_indexing_options(indexing.set_tokenizer(FIELDS[field].analyzer))
        };
        let mut schema = Schema::builder();
        let digest = schema.add_bytes_field(DIGEST, INDEXED | FAST);
        let text = std::array::from_fn(|field| schema.add_text_field(FIELDS[field].name, options(field)));
        let index = tantivy::Index::open_or_create(directory, schema.build())?;
        index.tokenizers().register(WORDS, words::analyzer());
        index.tokenizers().register(ALL_WORDS, words::analyzer_of_all_words());
        let index = Self { index, digest, text };
        let snapshot = index.snapshot()?;
        Ok((index, snapshot))
    }

    /// `epoch` is kept with the result, for the owner to tell when it last emptied the index.
    pub fn update(&self, epoch: usize) -> Result<Update<'_>, SearchError> {
        let writer: IndexWriter = self.index.writer_with_num_threads(1, WRITER_BYTES)?;
        // A commit that was cut short leaves files whose names the next one needs.
        writer.garbage_collect_files().wait()?;
        Ok(Update { index: self, writer, epoch })
    }

    fn snapshot(&self) -> Result<Snapshot, SearchError> {
        let searcher = self.index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        let (mut documents, mut lengths) = (HashMap::default(), <[Vec<u32>; FIELDS.len()]>::default());
        for reader in searcher.segment_readers() {
            let first = lengths[0].len();
            for (lengths, field) in lengths.iter_mut().zip(self.text) {
                let norms = reader.get_fieldnorms_reader(field)?;
                lengths.extend((0..reader.max_doc()).map(|doc| norms.fieldnorm(doc)));
            }
            let Some(column) = reader.fast_fields().bytes(DIGEST)? else { continue };
            let mut digests = Vec::new();
            let mut stream = column.dictionary().stream()?;
            while stream.advance() {
                digests.push(<[u8; 32]>::try_from(stream.key()).ok().map(Digest::from));
            }
            for doc in reader.doc_ids_alive() {
                let digest = column.term_ords(doc).next().and_then(|ordinal| *digests.get(ordinal as usize)?);
                documents.extend(digest.map(|digest| (digest, first + doc as usize)));
            }
        }
        let epoch = self.index.load_metas()?.payload.and_then(|epoch| epoch.parse().ok());
        Ok(Snapshot { searcher, text: self.text, documents, lengths, epoch, scopes: Default::default() })
    }
}

impl Update<'_> {
    /// `triggers` are the tasks that the skill's trigger tests say it is for.
    pub fn add(&mut self, release: &Release, skill_md: &str, triggers: &str) -> Result<(), SearchError> {
        let texts =
            [release.id.name.as_str(), release.frontmatter.description(), &skill_md[body_start(skill_md)..], triggers];
        self.add_texts(release.digest, texts)
    }

    /// A name, a description, a body and trigger tests, under any digest that stands for all four.
    pub fn add_texts(&mut self, key: Digest, texts: [&str; PAIRS]) -> Result<(), SearchError> {
        let mut document = TantivyDocument::new();
        document.add_bytes(self.index.digest, key.as_bytes());
        for (field, text) in self.index.text.into_iter().zip(texts) {
            document.add_text(field, words::normalised(&text[..text.floor_char_boundary(INDEXED_BYTES)]));
        }
        for text in &texts[..2] {
            words::pairs(&terms(text)).for_each(|pair| document.add_text(self.index.text[PAIRS], pair));
        }
        self.writer.add_document(document).map(drop)
    }

    pub fn remove(&mut self, key: &Digest) {
        self.writer.delete_term(Term::from_field_bytes(self.index.digest, key.as_bytes()));
    }

    /// Unlike removing a document, which only hides it, this takes every word off the disk.
    pub fn clear(&mut self) -> Result<(), SearchError> {
        self.writer.delete_all_documents().map(drop)
    }

    pub fn commit(mut self) -> Result<Snapshot, SearchError> {
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(&self.epoch.to_string());
        commit.commit()?;
        self.writer.wait_merging_threads()?;
        self.index.snapshot()
    }
}

impl Snapshot {
    pub fn epoch(&self) -> usize {
        self.epoch.unwrap_or_default()
    }

    pub fn holds(&self, release: &Arc<Release>) -> bool {
        self.documents.contains_key(&release.digest)
    }

    /// The key of everything in the index.
    pub fn digests(&self) -> impl Iterator<Item = &Digest> {
        self.documents.keys()
    }
}
