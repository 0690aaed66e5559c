//! Sitemaps, in each format that crawlers take: XML, an index of others, RSS, Atom and plain text.

use quick_xml::events::{BytesStart, Event};
use url::Url;

/// The sitemap protocol's own bound.
const MOST_ADDRESSES: usize = 50_000;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Sitemap {
    pub addresses: Vec<String>,
    /// Whether the addresses are those of further sitemaps.
    pub is_index: bool,
    pub entries_without_address: usize,
}

/// None if the text is no sitemap. `url` is where it was found.
pub fn read(text: &str, url: &Url) -> Result<Option<Sitemap>, String> {
    let sitemap = if text.trim_start().starts_with('<') {
        read_xml(text, url)?
    } else {
        read_lines(text)
    };
    match sitemap {
        Some(sitemap) if sitemap.addresses.len() > MOST_ADDRESSES => Err(format!(
            "the sitemap has more than {MOST_ADDRESSES} addresses; split it under an index"
        )),
        sitemap => Ok(sitemap),
    }
}

/// A text is a sitemap if at least half its lines are addresses. The others are kept, so that the scan names them.
fn read_lines(text: &str) -> Option<Sitemap> {
    let lines = text
        .split(['\r', '\n'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    let is_address = |line: &&str| {
        let scheme = line.split_once("://").unwrap_or_default().0;
        scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https")
    };
    let addresses = lines.clone().filter(is_address).count();
    if addresses == 0 || 2 * addresses < lines.clone().count() {
        return None;
    }
    Some(Sitemap {
        addresses: lines.take(MOST_ADDRESSES + 1).map(String::from).collect(),
        ..Sitemap::default()
    })
}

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
    let value = tag.try_get_attribute(name).ok()??.value;
    Some(htmlize::unescape_attribute(value).into_owned())
}

struct Entry {
    depth: usize,
    addresses: Vec<String>,
    permalink: Option<String>,
}

/// The state of the walk through an XML sitemap.
struct Walk {
    format: Format,
    sitemap: Sitemap,
    /// Each `xml:base` in force with the depth of its element, innermost last.
    bases: Vec<(usize, Url)>,
    depth: usize,
    entry: Option<Entry>,
    field: Field,
    text: String,
}

fn read_xml(text: &str, url: &Url) -> Result<Option<Sitemap>, String> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let root = loop {
        match reader.read_event() {
            Ok(Event::Start(root)) => break root,
            Ok(Event::Eof) | Err(_) => return Ok(None),
            Ok(_) => {}
        }
    };
    let Some(format) = Format::of(&root) else {
        return Ok(None);
    };
    let mut walk = Walk::new(format, url);
    walk.open(&root);
    while walk.sitemap.addresses.len() <= MOST_ADDRESSES {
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

impl Walk {
    fn new(format: Format, url: &Url) -> Self {
        Self {
            format,
            sitemap: Sitemap {
                is_index: format == Format::Index,
                ..Sitemap::default()
            },
            bases: vec![(0, url.clone())],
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
        if let Some(base) = attribute(tag, "xml:base").and_then(|base| self.resolve(&base)) {
            self.bases.push((self.depth, base));
        }
    }

    fn close(&mut self) {
        let depth = self.depth.saturating_sub(1);
        match self.entry.as_ref().map(|entry| entry.depth) {
            Some(entry_depth) if depth == entry_depth => self.close_entry(),
            Some(entry_depth) if depth == entry_depth + 1 => self.close_field(),
            _ => {}
        }
        self.bases.pop_if(|(base_depth, _)| *base_depth > depth);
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
        let (_, base) = self.bases.last()?;
        base.join(address).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Option<Sitemap>, String> {
        read(text, &Url::parse("http://a.org/maps/1").unwrap())
    }

    #[test]
    fn each_format_gives_its_pages_and_nothing_else() {
        for text in [
            "# Pages\r\n\r\n http://a.org/p?a=1&b=2 \r\n",
            "<urlset><url><loc>http://a.org/p?a=1&b=2</loc><i:image><i:loc>/i</i:loc></i:image></url></urlset>",
            "<s:urlset><s:url><s:loc> <!-- c --> /p?a=1&#38;<![CDATA[b=2]]></s:loc></s:url></s:urlset>",
            "<rss><channel><link>/home</link><item><guid>/g</guid><atom:link href='/x'/>\
             <link>http://a.org/p?a=1&amp;b=2</link></item></channel></rss>",
            "<rss><channel><item><guid>http://a.org/p?a=1&amp;b=2</guid></item></channel></rss>",
            "<rdf:RDF><channel><link>/home</link></channel><item><link>/p?a=1&amp;b=2</link></item></rdf:RDF>",
            "<feed xml:base='/x/y/'><link href='/home'/><entry xml:base='../'><link rel='edit' href='/e'/>\
             <source><link href='/s'/></source><link href='../p?a=1&amp;b=2'/></entry></feed>",
        ] {
            let expected = Sitemap {
                addresses: vec!["http://a.org/p?a=1&b=2".into()],
                ..Sitemap::default()
            };
            assert_eq!(parse(text), Ok(Some(expected)), "{text}");
        }
    }

    #[test]
    fn a_sitemap_that_is_cut_anywhere_never_passes_for_a_whole_one() {
        let whole = "<urlset><url><loc>/a</loc></url><url><loc>/b</loc></url></urlset>";
        for length in 0..whole.len() {
            assert!(!matches!(parse(&whole[..length]), Ok(Some(_))), "{length}");
        }
    }

    #[test]
    fn entries_without_an_address_are_counted() {
        let text = "<urlset><url/><url><loc> </loc></url><loc>/a</loc></urlset>";
        assert_eq!(parse(text).unwrap().unwrap().entries_without_address, 3);
    }

    #[test]
    fn pages_and_prose_are_no_sitemaps() {
        for text in ["", "<html><p>Text", "See\nhttp://a.org/\nfor more"] {
            assert_eq!(parse(text), Ok(None), "{text}");
        }
    }
}
