//! A strict reading of a JSON-RPC request. An unknown or repeated member, a null or an escape in a name makes it give up.
//!
//! The visitors are written out because derived ones accept arrays for objects and nulls for absent members.

use std::fmt;

use rmcp::model::ClientCapabilities;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

/// Real reads are a few hundred bytes. This bounds the key, and the work spent before rmcp gets its turn.
const MAX_BYTES: usize = 8192;

#[derive(Default)]
pub(super) struct Read<'a> {
    /// As it was written, which is also how rmcp writes it.
    pub(super) id: &'a str,
    pub(super) method: &'a str,
    pub(super) has_params: bool,
    pub(super) params: Params<'a>,
}

#[derive(Default)]
pub(super) struct Params<'a> {
    pub(super) uri: Option<&'a str>,
    pub(super) name: Option<&'a str>,
    pub(super) cursor: Option<&'a str>,
    /// As JSON text.
    pub(super) arguments: Option<&'a str>,
    pub(super) has_meta: bool,
    /// The protocol version in `_meta`.
    pub(super) version: Option<&'a str>,
    /// Whether `_meta` holds client capabilities that rmcp can read.
    pub(super) has_capabilities: bool,
}

impl<'a> Read<'a> {
    pub(super) fn parse(body: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(body).ok().filter(|text| text.len() <= MAX_BYTES)?;
        let (mut json, mut read) = (serde_json::Deserializer::from_str(text), Self::default());
        let mut envelope = Envelope { read: &mut read, version: None };
        Object(&mut envelope).deserialize(&mut json).and_then(|()| json.end()).ok()?;
        (envelope.version == Some("2.0") && is_plain_id(read.id)).then_some(read)
    }
}

fn is_plain_id(id: &str) -> bool {
    let is_number = (1..=15).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_digit());
    is_number || id.starts_with('"') && !id.contains('\\')
}

trait Members<'a> {
    /// Reads the value of `key`, and says whether the member is known and came for the first time.
    fn read<M: MapAccess<'a>>(&mut self, key: &'a str, map: &mut M) -> Result<bool, M::Error>;
}

struct Object<'m, T>(&'m mut T);

impl<'a, T: Members<'a>> DeserializeSeed<'a> for Object<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'a, T: Members<'a>> Visitor<'a> for Object<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key()? {
            if !self.0.read(key, &mut map)? {
                return Err(M::Error::custom("unusual member"));
            }
        }
        Ok(())
    }
}

fn raw<'a, M: MapAccess<'a>>(map: &mut M) -> Result<&'a str, M::Error> {
    map.next_value::<&RawValue>().map(RawValue::get)
}

struct Envelope<'r, 'a> {
    read: &'r mut Read<'a>,
    version: Option<&'a str>,
}

impl<'a> Members<'a> for Envelope<'_, 'a> {
    fn read<M: MapAccess<'a>>(&mut self, key: &'a str, map: &mut M) -> Result<bool, M::Error> {
        let read = &mut *self.read;
        Ok(match key {
            "jsonrpc" => self.version.replace(map.next_value()?).is_none(),
            "id" => std::mem::replace(&mut read.id, raw(map)?).is_empty(),
            "method" if read.method.is_empty() => {
                read.method = map.next_value()?;
                !read.method.is_empty()
            }
            "params" => {
                map.next_value_seed(Object(&mut read.params))?;
                !std::mem::replace(&mut read.has_params, true)
            }
            _ => false,
        })
    }
}

impl<'a> Members<'a> for Params<'a> {
    fn read<M: MapAccess<'a>>(&mut self, key: &'a str, map: &mut M) -> Result<bool, M::Error> {
        Ok(match key {
            "uri" => self.uri.replace(map.next_value()?).is_none(),
            "name" => self.name.replace(map.next_value()?).is_none(),
            "cursor" => self.cursor.replace(map.next_value()?).is_none(),
            "arguments" => self.arguments.replace(raw(map)?).is_none(),
            "_meta" => {
                map.next_value_seed(Object(&mut Meta(self)))?;
                !std::mem::replace(&mut self.has_meta, true)
            }
            _ => false,
        })
    }
}

struct Meta<'p, 'a>(&'p mut Params<'a>);

impl<'a> Members<'a> for Meta<'_, 'a> {
    fn read<M: MapAccess<'a>>(&mut self, key: &'a str, map: &mut M) -> Result<bool, M::Error> {
        Ok(match key {
            "io.modelcontextprotocol/protocolVersion" => self.0.version.replace(map.next_value()?).is_none(),
            "io.modelcontextprotocol/clientCapabilities" => {
                let capabilities: Value = map.next_value()?;
                let is_readable = capabilities
                    .as_object()
                    .is_some_and(|map| map.is_empty() || ClientCapabilities::deserialize(&capabilities).is_ok());
                is_readable && !std::mem::replace(&mut self.0.has_capabilities, true)
            }
            // serde_json reads an object that starts with such a key as something else.
            _ if key.starts_with("$serde_json") => false,
            // Progress tokens, trace ids and the client's name change no answer, but must be JSON that rmcp can read.
            _ => map.next_value::<Value>().map(|_| true)?,
        })
    }
}
