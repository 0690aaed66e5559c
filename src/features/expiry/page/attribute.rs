//! An attribute of an HTML element, as a browser reads it.

use lol_html::html_content::Element;

/// The value with its entities resolved. It is empty if the element has no such attribute.
pub fn attribute(element: &Element, name: &str) -> String {
    htmlize::unescape_attribute(element.get_attribute(name).unwrap_or_default()).into_owned()
}
