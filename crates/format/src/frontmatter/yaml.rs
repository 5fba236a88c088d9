//! Reads YAML into a tree that remembers where and how each value was written.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
};

use granit_parser::{Event, Options, Parser, ScalarStyle, Span, StrInput};

use crate::{
    Problem,
    limits::{FRONTMATTER_ALIASES, FRONTMATTER_BYTES, FRONTMATTER_DEPTH},
    problem::line_at,
};

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) span: Range<usize>,
    /// Where the alias stands, if this node is one. `span` is then its anchor's.
    pub(crate) alias: Option<Range<usize>>,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    /// A scalar without quotes, whose type the parser infers.
    Plain(String),
    /// A quoted or block scalar, which is always a string.
    Text(String),
    List(Vec<Node>),
    Map(Vec<Field>),
}

#[derive(Debug, Clone)]
pub(crate) struct Field {
    pub(crate) key: Node,
    pub(crate) value: Node,
}

#[derive(Debug, Default)]
pub(crate) struct Document {
    pub(crate) fields: Vec<Field>,
}

impl Node {
    pub(crate) fn scalar(&self) -> Option<&str> {
        match &self.kind {
            Kind::Plain(text) | Kind::Text(text) => Some(text),
            Kind::List(_) | Kind::Map(_) => None,
        }
    }

    /// The node's depth, and roughly its size as JSON.
    fn measure(&self) -> (usize, usize) {
        let join = |(depth, size): (usize, usize), child: &Node| {
            let (child_depth, child_size) = child.measure();
            (depth.max(child_depth + 1), size + child_size)
        };
        match &self.kind {
            Kind::Plain(text) | Kind::Text(text) => (0, text.len() + 1),
            Kind::List(items) => items.iter().fold((1, 1), join),
            Kind::Map(fields) => fields.iter().flat_map(|field| [&field.key, &field.value]).fold((1, 1), join),
        }
    }
}

impl Field {
    pub(crate) fn name(&self) -> &str {
        self.key.scalar().unwrap_or_default()
    }
}

impl Document {
    pub(crate) fn get(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name() == key)
    }
}

/// The line of `SKILL.md` that holds `offset` of its frontmatter, which starts on the second line.
pub(crate) fn file_line(source: &str, offset: usize) -> u32 {
    1 + line_at(source, offset.min(source.len()))
}

pub(crate) fn parse(source: &str) -> Result<Document, Problem> {
    let mut options = Options::default();
    options.strict_indentation = true;
    options.disallow_directives = true;
    let mut reader = Reader {
        source,
        events: Parser::new_from_str_with_options(source, options),
        unused_anchors: BTreeMap::new(),
        anchors: BTreeMap::new(),
        aliases: 0,
        aliased_bytes: 0,
    };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (Event::DocumentStart { .. } | Event::DocumentEnd { .. }, span) if is_marker(source, span.start) => {
                let message = "this line ends the YAML document. Close the frontmatter with a line of only ---.";
                return Err(reader.problem("yaml", span.start, message));
            }
            (Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. }, _) => {}
            first => root = Some(reader.node(first, 0)?),
        }
    }
    if let Some(&offset) = reader.unused_anchors.values().next() {
        return Err(reader.problem(
            "yaml",
            offset,
            "YAML drops a first word that starts with &. Put the value in quotes.",
        ));
    }
    match root {
        None => Ok(Document::default()),
        Some(Node { kind: Kind::Map(fields), .. }) => Ok(Document { fields }),
        Some(node) => {
            Err(reader.problem("yaml", node.span.start, "write each field of the frontmatter as `key: value`."))
        }
    }
}

fn is_marker(source: &str, offset: usize) -> bool {
    let rest = &source[offset..];
    let after = rest.strip_prefix("---").or_else(|| rest.strip_prefix("..."));
    after.is_some_and(|after| after.chars().next().is_none_or(char::is_whitespace))
}

struct Reader<'a> {
    source: &'a str,
    events: Parser<'a, StrInput<'a>>,
    anchors: BTreeMap<usize, Node>,
    /// Where each anchor stands that no alias has named yet.
    unused_anchors: BTreeMap<usize, usize>,
    aliases: usize,
    aliased_bytes: usize,
}

type Located<'a> = (Event<'a>, Range<usize>);

impl<'a> Reader<'a> {
    fn problem(&self, rule: &'static str, offset: usize, message: impl Into<String>) -> Problem {
        Problem::in_skill_md(rule, file_line(self.source, offset), message)
    }

    fn next(&mut self) -> Result<Located<'a>, Problem> {
        let end = self.source.len();
        let range = |span: Span| span.byte_range().unwrap_or(end..end);
        match self.events.next() {
            Some(Ok((event, span))) => Ok((event, range(span))),
            None => Err(self.problem("yaml", end, "the YAML ends in the middle of a value.")),
            Some(Err(error)) => {
                let message = format!(
                    "this is not valid YAML ({}). Check the indentation, and put a value in quotes if it holds \": \" \
                     or starts with punctuation.",
                    error.info()
                );
                Err(Problem::in_skill_md("yaml", 1 + error.marker().line() as u32, message))
            }
        }
    }

    fn node(&mut self, (event, mut span): Located<'a>, depth: usize) -> Result<Node, Problem> {
        self.check_depth(depth, span.start)?;
        let (kind, anchor) = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, span, depth),
            Event::Scalar { value, style, anchor_id, tag: None, .. } => match style {
                // The parser reports a missing value as `~`.
                ScalarStyle::Plain { .. } if value == "~" && &self.source[span.clone()] != "~" => {
                    (Kind::Plain(String::new()), anchor_id)
                }
                ScalarStyle::Plain { .. } => (Kind::Plain(value.into_owned()), anchor_id),
                _ => (Kind::Text(value.into_owned()), anchor_id),
            },
            Event::Scalar { value, anchor_id, tag: Some(tag), .. } if tag.is_yaml_core_schema_tag("str") => {
                (Kind::Text(value.into_owned()), anchor_id)
            }
            Event::SequenceStart { anchor_id, tag: None, .. } => {
                (Kind::List(self.children(&mut span, depth)?), anchor_id)
            }
            Event::MappingStart { anchor_id, tag: None, .. } => {
                let children = self.children(&mut span, depth)?;
                (Kind::Map(self.pair_up(children)?), anchor_id)
            }
            _ => {
                let message = "YAML takes a first word that starts with ! for a type. Put the value in quotes.";
                return Err(self.problem("yaml", span.start, message));
            }
        };
        let node = Node { kind, span, alias: None };
        if anchor != 0 {
            self.unused_anchors.insert(anchor, node.span.start);
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn children(&mut self, span: &mut Range<usize>, depth: usize) -> Result<Vec<Node>, Problem> {
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, end) => {
                    span.end = end.end.max(span.start);
                    return Ok(children);
                }
                child => children.push(self.node(child, depth + 1)?),
            }
        }
    }

    fn pair_up(&self, children: Vec<Node>) -> Result<Vec<Field>, Problem> {
        let mut names = HashSet::new();
        let mut fields = Vec::new();
        let mut children = children.into_iter();
        while let (Some(key), Some(value)) = (children.next(), children.next()) {
            let Some(name) = key.scalar().filter(|name| !name.is_empty()) else {
                return Err(self.problem("yaml", key.span.start, "a key must be text. Put the value in quotes."));
            };
            if !names.insert(name.to_owned()) {
                let message = format!("{name} is given twice. Keep the one that you mean.");
                return Err(self.problem("duplicate-key", key.span.start, message));
            }
            fields.push(Field { key, value });
        }
        Ok(fields)
    }

    fn alias(&mut self, anchor: usize, span: Range<usize>, depth: usize) -> Result<Node, Problem> {
        let offset = span.start;
        let Some(node) = self.anchors.get(&anchor) else {
            return Err(self.problem(
                "yaml",
                offset,
                "an alias may not stand inside its own anchor. Write the value out.",
            ));
        };
        let (node_depth, size) = node.measure();
        self.check_depth(depth + node_depth, offset)?;
        self.aliases += 1;
        self.aliased_bytes += size;
        if self.aliases > FRONTMATTER_ALIASES || self.aliased_bytes > FRONTMATTER_BYTES {
            let message = format!("the limit is {FRONTMATTER_ALIASES} aliases, which repeat 64 KiB. Use fewer.");
            return Err(self.problem("frontmatter-size", offset, message));
        }
        self.unused_anchors.remove(&anchor);
        Ok(Node { alias: Some(span), ..node.clone() })
    }

    fn check_depth(&self, depth: usize, offset: usize) -> Result<(), Problem> {
        if depth <= FRONTMATTER_DEPTH {
            return Ok(());
        }
        let message = format!("the frontmatter is nested past the limit of {FRONTMATTER_DEPTH} levels. Flatten it.");
        Err(self.problem("frontmatter-size", offset, message))
    }
}
