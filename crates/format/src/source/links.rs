//! Resolves links against the source's own index, so that none can reach the disk outside it.

use super::{Entry, Source, join, parent};

const MAX_HOPS: usize = 40;
pub(super) const DANGLES: &str = "a link to nothing";
const LEAVES: &str = "a link that leaves the source, and is not followed";

/// How many more entries may be visited through links, which can multiply a small archive without end.
pub(super) struct Budget(usize);

impl Default for Budget {
    fn default() -> Self {
        Self(1_000_000)
    }
}

impl Budget {
    pub(super) fn spend(&mut self) -> bool {
        self.0 = self.0.saturating_sub(1);
        self.0 > 0
    }
}

impl Source {
    /// The file or folder that `path` names once every link is followed, or why there is none.
    pub(super) fn resolve(&self, path: &str) -> Result<String, &'static str> {
        let mut reached = String::new();
        let mut ahead: Vec<&str> = path.rsplit('/').collect();
        let mut hops = 0;
        while let Some(segment) = ahead.pop() {
            match segment {
                "" | "." => continue,
                ".." if reached.is_empty() => return Err(LEAVES),
                ".." => reached.truncate(parent(&reached).len()),
                _ => reached = join(&reached, segment),
            }
            match self.entries.get(&reached) {
                Some(Entry::Link(None)) => return Err(LEAVES),
                Some(Entry::Link(Some(_))) if hops == MAX_HOPS => return Err("a link that leads in a circle"),
                Some(Entry::Link(Some(target))) => {
                    hops += 1;
                    reached.clear();
                    ahead.extend(target.rsplit('/'));
                }
                Some(Entry::LeftOut(_)) => return Err("a link to something that is left out"),
                Some(_) => {}
                None if self.below(&reached).next().is_none() => return Err(DANGLES),
                None => {}
            }
        }
        Ok(reached)
    }
}
