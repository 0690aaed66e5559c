//! The walk through a page's HTML, which hands each tag that matters to its reader.

use super::{DatePlace, Found, OwnerPlace, Refresh, image, linked_data, robots};
use lol_html::html_content::{Element, TextChunk};
use lol_html::{HandlerResult, RewriteStrSettings, element, end_tag, rewrite_str, text};
use percent_encoding::percent_decode_str;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// What the parser's handlers share.
struct Walk<'a, 'b> {
    found: RefCell<&'a mut Found<'b>>,
    /// How many `template` elements are open. A browser neither loads nor obeys what is in one.
    open_templates: Rc<Cell<usize>>,
    /// The element whose text comes next, and that text so far.
    raw_text: RefCell<(RawText, String)>,
    /// What stands in `noscript`, which a parser takes for text.
    fallback: RefCell<String>,
}

#[derive(Clone, Copy)]
enum RawText {
    Fallback,
    LinkedData,
    Code,
    /// A script that no browser runs, such as a template for one.
    Inert,
}

pub fn search(html: &str, found: &mut Found) {
    let fallback = walk(html, found);
    // A refresh in `noscript` leads to a page that says to switch scripts on.
    let refresh = found.refresh.take();
    walk(&fallback, found);
    found.refresh = refresh;
}

/// Returns what stands in `noscript`.
fn walk(html: &str, found: &mut Found) -> String {
    let walk = Walk {
        found: RefCell::new(found),
        open_templates: Rc::default(),
        raw_text: RefCell::new((RawText::Inert, String::new())),
        fallback: RefCell::default(),
    };
    let settings = RewriteStrSettings::new()
        .with_strict(false)
        .append_element_content_handler(element!("*", |element| walk.element(element)))
        .append_element_content_handler(text!("script, style, noscript", |chunk| {
            walk.text(chunk);
            Ok(())
        }));
    if let Err(cause) = rewrite_str(html, settings) {
        let why = format!("its HTML is unreadable: {cause}");
        walk.found.borrow_mut().note_doubt(why);
    }
    // A script that is never closed may have swallowed the image.
    walk.end_text();
    walk.fallback.into_inner()
}

impl Walk<'_, '_> {
    fn element(&self, element: &mut Element) -> HandlerResult {
        let tag = element.tag_name();
        // A template with a shadow root is shown like any other content.
        if tag == "template" && !element.has_attribute("shadowrootmode") {
            return self.open_template(element);
        }
        if self.open_templates.get() > 0 {
            return Ok(());
        }
        let found = &mut **self.found.borrow_mut();
        match tag.as_str() {
            "meta" => meta(element, found),
            "link" => link(element, found),
            "noscript" => self.raw_text.borrow_mut().0 = RawText::Fallback,
            "style" => self.raw_text.borrow_mut().0 = RawText::Code,
            "script" => self.raw_text.borrow_mut().0 = kind_of_script(element),
            _ => {}
        }
        image::search(element, found);
        Ok(())
    }

    fn open_template(&self, template: &mut Element) -> HandlerResult {
        if !template.can_have_content() {
            return Ok(());
        }
        let open = Rc::clone(&self.open_templates);
        open.set(open.get() + 1);
        template.on_end_tag(end_tag!(move |_| {
            open.set(open.get() - 1);
            Ok(())
        }))
    }

    fn text(&self, chunk: &TextChunk) {
        if self.open_templates.get() > 0 {
            return;
        }
        self.raw_text.borrow_mut().1.push_str(chunk.as_str());
        if chunk.last_in_text_node() {
            self.end_text();
        }
    }

    fn end_text(&self) {
        let (kind, text) = &mut *self.raw_text.borrow_mut();
        let text = std::mem::take(text);
        let found = &mut **self.found.borrow_mut();
        match kind {
            RawText::Fallback => self.fallback.borrow_mut().push_str(&text),
            RawText::LinkedData => linked_data::search(&text, found),
            RawText::Code => image::search_code(&text, found),
            RawText::Inert => {}
        }
    }
}

pub fn attribute(element: &Element, name: &str) -> String {
    htmlize::unescape_attribute(element.get_attribute(name).unwrap_or_default()).into_owned()
}

fn kind_of_script(script: &Element) -> RawText {
    let kind = attribute(script, "type").to_ascii_lowercase();
    if kind.contains("ld+json") {
        RawText::LinkedData
    } else if kind.contains("template") || kind.contains("html") {
        RawText::Inert
    } else {
        RawText::Code
    }
}

fn meta(element: &Element, found: &mut Found) {
    let content = attribute(element, "content");
    for key in ["name", "property", "http-equiv"] {
        let name = attribute(element, key).trim().to_ascii_lowercase();
        match name.as_str() {
            "article:expiration_time" => found.note_date(DatePlace::Article, &content),
            "egms.disposal.review" => found.note_date(DatePlace::Review, &content),
            "dcterms.valid" | "dc.date.valid" => {
                let range = content.to_lowercase();
                found.note_date(DatePlace::Validity, end_of(&range).unwrap_or_default());
            }
            "reply-to" => found.note_owner(OwnerPlace::ReplyTo, &content),
            "refresh" if key == "http-equiv" && found.refresh.is_none() => {
                found.refresh = Refresh::parse(&content);
            }
            name if robots::is_heeded(name) => found.note_robots(&content),
            _ => {}
        }
    }
}

/// The end of a Dublin Core period, or of a range of two dates. A date alone may be either end.
fn end_of(range: &str) -> Option<&str> {
    for part in range.split(';') {
        if let Some((name, date)) = part.split_once('=')
            && name.trim_end().ends_with("end")
        {
            return Some(date);
        }
    }
    [" to ", " - ", " \u{2013} ", "/"]
        .into_iter()
        .find_map(|separator| {
            let (_, end) = range.split_once(separator)?;
            (!end.contains(separator)).then_some(end)
        })
        .filter(|end| end.trim() != "..")
}

fn link(element: &Element, found: &mut Found) {
    let relations = attribute(element, "rev").to_ascii_lowercase();
    if !relations.split_whitespace().any(|name| name == "made") {
        return;
    }
    let href = attribute(element, "href");
    let owner = percent_decode_str(&href).decode_utf8_lossy();
    if owner.contains('@') {
        found.note_owner(OwnerPlace::Made, &owner);
    }
}
