//! What a reader sees in one or more parts, and what sits behind it.

use super::{Host, Link, html, link};
use crate::limit::{Exceeded, Limit};

/// Past this many links only those to a new host are kept, so that padding hides none.
const LINKS_OF_ANY_HOST: usize = 100;
const LINKS: usize = 500;

#[derive(Debug, Default)]
pub struct Content {
    pub text: String,
    /// How many parts had any text or picture to show.
    pub(super) parts_shown: usize,
    /// Letters and digits that styling keeps from view.
    pub hidden_letters: usize,
    pub links: Vec<Link>,
    /// The addresses of `mailto:` links.
    pub mail_links: Vec<String>,
    pub images: usize,
    /// Where the first few pictures are loaded from.
    pub image_hosts: Vec<Host>,
    /// The first few pictures that are written into the HTML itself, in base64.
    pub inline_images: Vec<Vec<u8>>,
    /// Hashes of the first tags, each with the names of its attributes: the mark of the tool that made it.
    pub markup: Vec<u32>,
    /// The source of all scripts, each followed by a line end.
    pub scripts: String,
    /// Where each form sends what is typed.
    pub form_targets: Vec<String>,
    pub has_password_field: bool,
    pub limits: Exceeded,
}

impl Content {
    pub fn add_plain(&mut self, text: &str) {
        let start = self.text.len();
        self.text.push_str(text);
        self.finish_part(start, self.links.len(), false);
    }

    pub fn add_html(&mut self, source: &str) {
        let (start, first_link, images) = (self.text.len(), self.links.len(), self.images);
        html::render(source, self);
        self.finish_part(start, first_link, self.images > images);
    }

    /// Adds the addresses written out in the part's text, other than as a link's label.
    fn finish_part(&mut self, start: usize, first_link: usize, has_images: bool) {
        self.parts_shown += usize::from(has_images || !self.text[start..].trim_start().is_empty());
        let labels: Vec<_> = self.links[first_link..].iter().map(|l| l.label.clone()).collect();
        let text = std::mem::take(&mut self.text);
        for found in link::find_links(&text[start..]) {
            let found = start + found.start..start + found.end;
            if !labels.iter().any(|label| label.contains(&found.start))
                && let Some(link) = Link::parse(&text[found.clone()])
            {
                self.add_link(Link { label: found, ..link });
            }
        }
        self.text = text;
        self.text.push('\n');
    }

    /// Returns the link's position, if it is kept.
    pub(super) fn add_link(&mut self, link: Link) -> Option<usize> {
        let position = self.links.len();
        if position >= LINKS_OF_ANY_HOST
            && self
                .links
                .iter()
                .any(|kept| kept.hops().map(|hop| &hop.host).eq(link.hops().map(|hop| &hop.host)))
        {
            return None;
        }
        if position >= LINKS {
            self.limits.insert(Limit::Links);
            return None;
        }
        self.links.push(link);
        Some(position)
    }

    /// The host of every link, hidden or not, and of each address that it leads on to.
    pub fn link_hosts(&self) -> impl Iterator<Item = &Host> {
        self.links.iter().flat_map(Link::hops).map(|hop| &hop.host)
    }

    pub fn visible_links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().filter(|link| !link.hidden)
    }

    pub fn label(&self, link: &Link) -> &str {
        self.text.get(link.label.clone()).unwrap_or_default().trim()
    }
}
