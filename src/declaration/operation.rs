//! The macro that declares an [`Operation`](super::Operation).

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
