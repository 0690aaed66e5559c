//! The sitemaps that are XML. Each is a list of entries, and an entry's children are its fields.

use super::contents::{MAX_ADDRESSES, Sitemap};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use url::Url;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Pages,
    Index,
    Rss,
    Atom,
}

impl Format {
    fn of(root: &BytesStart) -> Option<Self> {
        match root.local_name().as_ref() {
            "urlset" => Some(Self::Pages),
            "sitemapindex" => Some(Self::Index),
            "rss" | "RDF" => Some(Self::Rss),
            "feed" => Some(Self::Atom),
            _ => None,
        }
    }

    /// `depth` is the number of elements around the tag.
    fn is_entry(self, tag: &BytesStart, depth: usize) -> bool {
        match self {
            Self::Pages | Self::Index => depth == 1,
            Self::Rss => tag.local_name().as_ref() == "item",
            Self::Atom => tag.local_name().as_ref() == "entry",
        }
    }
}

/// What a child of an entry gives. Deeper down, an address belongs to an image or a video.
enum Field {
    /// Its text is the page's address.
    Address,
    /// Its text is an RSS item's permanent link, which serves if the item has no other.
    Permalink,
    /// An Atom link to the page.
    Link(String),
    Other,
}

impl Field {
    fn of(tag: &BytesStart, format: Format) -> Self {
        let is_page = attribute(tag, "rel").is_none_or(|rel| rel == "alternate");
        let is_permalink = attribute(tag, "isPermaLink").is_none_or(|flag| flag != "false");
        match (format, tag.local_name().as_ref(), attribute(tag, "href")) {
            (Format::Pages | Format::Index, "loc", _) => Self::Address,
            (Format::Rss, "link", None) => Self::Address,
            (Format::Rss, "guid", _) if is_permalink => Self::Permalink,
            (Format::Atom, "link", Some(href)) if is_page => Self::Link(href),
            _ => Self::Other,
        }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let Ok(Some(attribute)) = tag.try_get_attribute(name) else {
        return None;
    };
    Some(htmlize::unescape_attribute(attribute.value).into_owned())
}

/// The element that describes one page, or in an index one sitemap.
struct Entry {
    /// The number of elements around it.
    depth: usize,
    addresses: Vec<String>,
    permalink: Option<String>,
}

/// What relative addresses start from: the sitemap's own address, or an `xml:base`.
struct Base {
    /// It is in force while at least this many elements are open.
    depth: usize,
    url: Url,
}

/// The state of the walk through an XML sitemap.
struct Walk {
    format: Format,
    sitemap: Sitemap,
    /// Innermost last.
    bases: Vec<Base>,
    /// How many elements are open.
    depth: usize,
    entry: Option<Entry>,
    /// The entry's latest child.
    field: Field,
    /// The text since that child began.
    text: String,
}

/// None if the text is no sitemap. It stops reading once it has too many addresses.
pub fn read(text: &str, url: &Url) -> Result<Option<Sitemap>, String> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let Some(root) = read_root(&mut reader) else {
        return Ok(None);
    };
    let Some(format) = Format::of(&root) else {
        return Ok(None);
    };
    let mut walk = Walk::new(format, url);
    walk.open(&root);
    while walk.sitemap.addresses.len() <= MAX_ADDRESSES {
        match reader.read_event() {
            Ok(Event::Start(tag)) => walk.open(&tag),
            Ok(Event::End(_)) => walk.close(),
            Ok(Event::Text(text)) => walk.text.push_str(&text),
            Ok(Event::CData(text)) => walk.text.push_str(&text),
            Ok(Event::GeneralRef(name)) => {
                walk.text += &htmlize::unescape(format!("&{};", &*name));
            }
            Ok(Event::Eof) if walk.depth > 0 => return Err("the sitemap is cut short".into()),
            Ok(Event::Eof) => break,
            Ok(_) => {}
            Err(cause) => return Err(format!("the sitemap is malformed: {cause}")),
        }
    }
    Ok(Some(walk.sitemap))
}

fn read_root<'a>(reader: &mut Reader<&'a [u8]>) -> Option<BytesStart<'a>> {
    loop {
        match reader.read_event() {
            Ok(Event::Start(root)) => return Some(root),
            Ok(Event::Eof) | Err(_) => return None,
            Ok(_) => {}
        }
    }
}

impl Walk {
    fn new(format: Format, url: &Url) -> Self {
        Self {
            format,
            sitemap: Sitemap {
                is_index: format == Format::Index,
                ..Sitemap::default()
            },
            bases: vec![Base {
                depth: 0,
                url: url.clone(),
            }],
            depth: 0,
            entry: None,
            field: Field::Other,
            text: String::new(),
        }
    }

    fn open(&mut self, tag: &BytesStart) {
        match &self.entry {
            None if self.format.is_entry(tag, self.depth) => {
                self.entry = Some(Entry {
                    depth: self.depth,
                    addresses: Vec::new(),
                    permalink: None,
                });
            }
            Some(entry) if self.depth == entry.depth + 1 => {
                self.field = Field::of(tag, self.format);
                self.text.clear();
            }
            _ => {}
        }
        self.depth += 1;
        if let Some(base) = attribute(tag, "xml:base")
            && let Some(url) = self.resolve(&base)
        {
            let depth = self.depth;
            self.bases.push(Base { depth, url });
        }
    }

    fn close(&mut self) {
        let depth = self.depth.saturating_sub(1);
        match &self.entry {
            Some(entry) if depth == entry.depth => self.close_entry(),
            Some(entry) if depth == entry.depth + 1 => self.close_field(),
            _ => {}
        }
        self.bases.pop_if(|base| base.depth > depth);
        self.depth = depth;
    }

    fn close_field(&mut self) {
        let written = match &self.field {
            Field::Address | Field::Permalink => self.text.trim(),
            Field::Link(href) => href.trim(),
            Field::Other => return,
        };
        if written.is_empty() {
            return;
        }
        // Only Atom has relative addresses. Elsewhere `example.org/a` would turn into a page that is merely gone.
        let may_resolve = self.format == Format::Atom || written.starts_with('/');
        let address = match self.resolve(written) {
            Some(url) if may_resolve => url.into(),
            _ => written.to_owned(),
        };
        let Some(entry) = &mut self.entry else { return };
        match self.field {
            Field::Permalink => entry.permalink = Some(address),
            _ => entry.addresses.push(address),
        }
    }

    fn close_entry(&mut self) {
        let Some(mut entry) = self.entry.take() else {
            return;
        };
        if entry.addresses.is_empty() {
            entry.addresses.extend(entry.permalink);
        }
        if entry.addresses.is_empty() {
            self.sitemap.entries_without_address += 1;
        }
        self.sitemap.addresses.append(&mut entry.addresses);
    }

    fn resolve(&self, address: &str) -> Option<Url> {
        let base = self.bases.last()?;
        base.url.join(address).ok()
    }
}
