//! A refresh that sends the reader on to another address, as `<meta http-equiv="refresh">` or as a header.

/// A refresh with a longer delay is no redirect: the page is meant to be read, and the refresh ends a session or the
/// like.
const MAX_WAIT_SECONDS: f64 = 30.0;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refresh {
    pub target: String,
}

impl Refresh {
    /// Reads `5; url=/new`. None if it only reloads the page, or waits long.
    pub fn parse(content: &str) -> Option<Self> {
        let (wait, rest) = content.trim().split_once([';', ',', ' '])?;
        if wait.parse::<f64>().ok()? > MAX_WAIT_SECONDS {
            return None;
        }
        let rest = rest.trim_start_matches([';', ',', ' ']);
        let target = match rest.split_once('=') {
            Some((name, target)) if name.trim().eq_ignore_ascii_case("url") => target,
            _ => rest,
        };
        let target = target.trim().trim_matches(['"', '\'']);
        if target.is_empty() {
            return None;
        }
        Some(Self {
            target: target.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_prompt_refresh_to_an_address_is_a_redirect() {
        for content in ["0;url=/a?b=1", "5 ; URL = '/a?b=1'", "0.5, /a?b=1"] {
            assert_eq!(Refresh::parse(content).unwrap().target, "/a?b=1");
        }
        for content in ["5", "5;", "1800; url=/logout", "soon; url=/a"] {
            assert_eq!(Refresh::parse(content), None, "{content}");
        }
    }
}
