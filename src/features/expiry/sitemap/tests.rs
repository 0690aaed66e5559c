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
