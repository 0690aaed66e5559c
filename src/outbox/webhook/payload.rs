//! A message as each service takes it. Its text stays text: it makes no markup, and pings nobody.

use crate::outbox::cut::{self, CUT};
use crate::outbox::{Message, shown_id};
use crate::settings::Service;
use serde_json::json;

const JSON: &str = "application/json";
const TEXT: &str = "text/plain; charset=utf-8";
/// Discord's flag for a message whose links get no preview.
const SUPPRESS_EMBEDS: u32 = 1 << 2;

pub struct Payload {
    pub content_type: &'static str,
    pub body: String,
}

/// How a chat takes text.
struct Chat {
    /// Gives one piece for each character.
    escape: fn(&str) -> Vec<String>,
    room: usize,
    length: fn(&str) -> usize,
}

const SLACK: Chat = Chat {
    escape: escape_for_slack,
    room: 4000,
    length: utf16_length,
};
const DISCORD: Chat = Chat {
    escape: escape_for_discord,
    room: 2000,
    length: utf16_length,
};
/// It makes a file of a text that reaches 4,096 bytes.
const NTFY: Chat = Chat {
    escape: |text| text.chars().map(String::from).collect(),
    room: 4095,
    length: str::len,
};

/// `site` is the name of the site's store.
pub fn payload(service: Service, site: &str, message: &Message) -> Payload {
    let object = match service {
        Service::Slack => json!({
            "text": SLACK.text_of(message),
            "mrkdwn": false,
            "parse": "none",
            "unfurl_links": false,
            "unfurl_media": false,
        }),
        Service::Discord => json!({
            "content": DISCORD.text_of(message),
            "allowed_mentions": { "parse": [] },
            "flags": SUPPRESS_EMBEDS,
        }),
        Service::Json => json!({
            "site": site,
            "key": message.origin.key,
            "subject": message.subject,
            "body": String::from_utf8_lossy(&message.body),
            "id": shown_id(message.id),
        }),
        // A title would have to go in a header, so the subject is the first line.
        Service::Ntfy => {
            return Payload {
                content_type: TEXT,
                body: NTFY.text_of(message),
            };
        }
    };
    Payload {
        content_type: JSON,
        body: object.to_string(),
    }
}

impl Chat {
    /// The subject, and the body below it. However long they are, the count of messages that were held back stays.
    fn text_of(&self, message: &Message) -> String {
        let (subject, count) = message.subject_and_count();
        let body = String::from_utf8_lossy(&message.body);
        let body = body.trim_end();
        if subject.is_empty() && count.is_empty() && body.is_empty() {
            return "(no subject)".into(); // The services refuse an empty message.
        }

        let least_for_body = if body.is_empty() {
            0
        } else {
            1 + (self.length)(CUT)
        };
        let mut text = self.fitted(subject, self.room - (self.length)(count) - least_for_body);
        text += count;
        if !body.is_empty() {
            text.push('\n');
            text += &self.fitted(body, self.room - (self.length)(&text));
        }
        text
    }

    fn fitted(&self, text: &str, room: usize) -> String {
        // No more than this can fit, and one character more shows that there was a cut.
        let start: String = text.chars().take(room + 1).collect();
        cut::joined(&(self.escape)(&start), room, self.length)
    }
}

/// The stricter way to count characters, in which an emoji is two.
fn utf16_length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// These three make links and mentions, even with Slack's other markup turned off.
fn escape_for_slack(text: &str) -> Vec<String> {
    let escape = |c| match c {
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        _ => String::from(c),
    };
    text.chars().map(escape).collect()
}

/// Discord's markdown cannot be turned off. Inside a web address it does not apply, and a backslash would show.
fn escape_for_discord(text: &str) -> Vec<String> {
    const MARKUP_ANYWHERE: &str = "\\*_~`|[<";
    const MARKUP_AT_LINE_START: &str = "#>-+";
    let mut pieces = Vec::new();
    let mut line_start = 0;
    let mut is_in_an_address = false;
    for (position, c) in text.char_indices() {
        if !c.is_ascii_graphic() || c == '<' || c == '[' {
            is_in_an_address = false;
        }
        let before = text[line_start..position].trim_start();
        let numbers_an_item =
            c == '.' && !before.is_empty() && before.bytes().all(|byte| byte.is_ascii_digit());
        let is_markup = MARKUP_ANYWHERE.contains(c)
            || (before.is_empty() && MARKUP_AT_LINE_START.contains(c))
            || numbers_an_item;
        let backslash = if is_markup && !is_in_an_address {
            "\\"
        } else {
            ""
        };
        pieces.push(format!("{backslash}{c}"));

        is_in_an_address |= ["http://", "https://"]
            .iter()
            .any(|scheme| text[position..].starts_with(scheme));
        if c == '\n' {
            line_start = position + 1;
        }
    }
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Raw, Settings};
    use crate::testing::for_seeds;
    use crate::time::UnixTime;

    fn message(subject: &str, body: &str) -> Message {
        let settings = Settings::new(Raw::default());
        Message::written_at(
            UnixTime(1),
            &settings,
            &[],
            subject.as_bytes(),
            body.as_bytes(),
        )
    }

    #[test]
    fn markup_and_mentions_stay_text() {
        let pings = message("<!channel> & <@U1>", "<https://a.example|b>");
        assert_eq!(
            SLACK.text_of(&pings),
            "&lt;!channel&gt; &amp; &lt;@U1&gt;\n&lt;https://a.example|b&gt;"
        );
        for (body, escaped) in [
            (
                "**a** _b_ ||c|| `d` \\",
                r"\*\*a\*\* \_b\_ \|\|c\|\| \`d\` \\",
            ),
            (
                "# a-b\n  > c\n-# d\n12. e 1.5",
                "\\# a-b\n  \\> c\n\\-# d\n12\\. e 1.5",
            ),
            (
                "[a](https://a.example/b_c) _d_",
                r"\[a](https://a.example/b_c) \_d\_",
            ),
            (
                "http://a.example\u{feff}*b*",
                "http://a.example\u{feff}\\*b\\*",
            ),
            ("https://a.example/<@1>*", r"https://a.example/\<@1>\*"),
        ] {
            assert_eq!(
                DISCORD.text_of(&message("s", body)),
                format!("s\n{escaped}")
            );
        }
    }

    #[test]
    fn any_text_fits_keeps_its_count_and_says_whether_it_was_cut() {
        for_seeds(200, |rng| {
            let mut text = |max_bytes: usize| {
                let c = rng.choice(['a', '&', '*', 'é', '😀']).unwrap();
                c.to_string().repeat(rng.usize(..=max_bytes / c.len_utf8()))
            };
            let (subject, body) = (text(2000), text(6000));
            let given = message(&subject, &body).with_suppressed(39);
            for chat in [SLACK, DISCORD, NTFY] {
                let shown = chat.text_of(&given);
                let escaped = |text| (chat.escape)(text).concat();
                let whole = format!("{} (+39 more)\n{}", escaped(&subject), escaped(&body));
                assert!((chat.length)(&shown) <= chat.room);
                assert!(shown.lines().next().unwrap().ends_with(" (+39 more)"));
                assert_eq!(shown.contains(CUT), shown != whole.trim_end());
            }
        });
    }
}
