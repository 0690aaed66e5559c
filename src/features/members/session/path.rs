//! Finds a value in a session, stored or in memory, by a key or by a path such as `_sf2_attributes/hits`.

use super::serialized::Scalar;
use std::borrow::Cow;

/// The error says what went wrong, as a clause about the session: "its hits are not a whole number".
pub type SessionResult<T> = Result<T, String>;
/// The keys of a session or of an array in it, each with its value, in PHP's order.
pub type Entries<'a, N> = Vec<(Cow<'a, [u8]>, N)>;

/// A value in a session. References are followed.
pub trait Node<'a>: Copy {
    fn shape(self) -> SessionResult<Shape<'a, Self>>;
}

pub enum Shape<'a, N> {
    Scalar(Scalar<'a>),
    Array(Entries<'a, N>),
    Object,
}

pub struct Found<'p, N> {
    pub node: N,
    /// The keys that lead to it, its own last.
    pub keys: Vec<&'p str>,
}

/// A key that equals the whole path wins, since a key may have a slash in it.
pub fn find<'a, 'p, N: Node<'a>>(
    entries: &Entries<'a, N>,
    path: &'p str,
) -> SessionResult<Option<Found<'p, N>>> {
    if let Some(node) = get(entries, path) {
        let keys = vec![path];
        return Ok(Some(Found { node, keys }));
    }
    for (slash, _) in path.match_indices('/') {
        let key = &path[..slash];
        let rest = &path[slash + 1..];
        let Some(node) = get(entries, key) else {
            continue;
        };
        match node.shape()? {
            Shape::Array(inner) => {
                if let Some(mut found) = find(&inner, rest)? {
                    found.keys.insert(0, key);
                    return Ok(Some(found));
                }
            }
            Shape::Object => {
                return Err(format!(
                    "its {key} is an object, and a path in tally.session_keys leads through arrays only"
                ));
            }
            Shape::Scalar(_) => {}
        }
    }
    Ok(None)
}

/// Of two entries with one key, PHP keeps the later.
pub fn get<N: Copy>(entries: &Entries<N>, key: &str) -> Option<N> {
    let (_, node) = entries
        .iter()
        .rfind(|(name, _)| **name == *key.as_bytes())?;
    Some(*node)
}
