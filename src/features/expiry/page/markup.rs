//! Walks through a page's HTML, and hands each relevant tag to the module that reads it.

use super::attribute::attribute;
use super::found::Found;
use super::{image, linked_data, meta};
use lol_html::html_content::{Element, TextChunk};
use lol_html::{HandlerResult, RewriteStrSettings, element, end_tag, rewrite_str, text};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// What the parser's handlers share.
struct Walk<'a, 'b> {
    found: RefCell<&'a mut Found<'b>>,
    /// How many `template` elements are open. A browser neither loads nor obeys what is in one.
    open_templates: Rc<Cell<usize>>,
    /// What the latest `script`, `style` or `noscript` element holds.
    raw_kind: Cell<RawText>,
    /// That element's text so far. The parser hands it over in chunks.
    raw_text: RefCell<String>,
    /// The content of `noscript` elements, which the parser treats as text.
    fallback: RefCell<String>,
}

/// The kinds of element content that are not parsed as HTML.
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

/// Returns the content of the `noscript` elements, to be parsed in turn.
fn walk(html: &str, found: &mut Found) -> String {
    let walk = Walk {
        found: RefCell::new(found),
        open_templates: Rc::default(),
        raw_kind: Cell::new(RawText::Inert),
        raw_text: RefCell::default(),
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
        walk.found.borrow_mut().note_unclear(why);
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
            "meta" => meta::search_meta(element, found),
            "link" => meta::search_link(element, found),
            "noscript" => self.raw_kind.set(RawText::Fallback),
            "style" => self.raw_kind.set(RawText::Code),
            "script" => self.raw_kind.set(kind_of_script(element)),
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
        self.raw_text.borrow_mut().push_str(chunk.as_str());
        if chunk.last_in_text_node() {
            self.end_text();
        }
    }

    fn end_text(&self) {
        let text = self.raw_text.take();
        let found = &mut **self.found.borrow_mut();
        match self.raw_kind.get() {
            RawText::Fallback => self.fallback.borrow_mut().push_str(&text),
            RawText::LinkedData => linked_data::search(&text, found),
            RawText::Code => image::search_code(&text, found),
            RawText::Inert => {}
        }
    }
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
