//! Operations: what the `tally` command and the dashboard ask for by name, through `tally_admin()`.

use super::{Arguments, Features};
use crate::data::Data;
use crate::error::Result;
use crate::site::Worker;

/// Declares an operation: its name, its function, and the names of the arguments in the order of their positions.
///
/// ```text
/// operation!("hits", show_hits(key, from, to))
///
/// fn show_hits(site: &Site, key: Option<Vec<u8>>, from: Option<String>, to: Option<String>) -> Result<Data>
/// ```
///
/// The arguments' types are those of the function, and each must be an [`Argument`](super::Argument). They are all
/// checked before anything is opened. The function gets the site first, which creates the store if there is none.
/// With `in_context` before its name, it gets a `&mut Context` instead. It returns anything that converts to `Data`.
#[macro_export]
macro_rules! operation {
    ($name:literal, in_context $function:ident($($argument:ident),*)) => {
        $crate::operation!(@declare $name, |context| context, $function($($argument),*))
    };
    ($name:literal, $function:ident($($argument:ident),*)) => {
        $crate::operation!(@declare $name, |context| context.worker.site()?, $function($($argument),*))
    };
    (@declare $name:literal, |$context:ident| $first:expr, $function:ident($($argument:ident),*)) => {
        $crate::declaration::Operation {
            name: $name,
            is_for_pages: false,
            run: |$context, given| {
                given.require_at_most(<[&str]>::len(&[$(stringify!($argument)),*]))?;
                $(let $argument = given.take(stringify!($argument))?;)*
                $function($first, $($argument),*).map($crate::data::Data::from)
            },
        }
    };
}

/// Made by [`operation!`].
pub struct Operation {
    pub name: &'static str,
    pub is_for_pages: bool,
    pub run: fn(&mut Context, &mut Arguments) -> Result<Data>,
}

impl Operation {
    /// Allows it in a web request, and not only on the command line. Such an operation may read its own site, but not
    /// change or switch to another, nor reach files outside `open_basedir`.
    pub const fn for_pages(self) -> Self {
        Self {
            is_for_pages: true,
            ..self
        }
    }
}

/// For an operation that needs no store, or that needs to know of the other features.
pub struct Context<'a> {
    pub worker: &'a mut Worker,
    pub features: &'a Features,
}
