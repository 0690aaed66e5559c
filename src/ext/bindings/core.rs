//! The functions that belong to no feature, and the drop-in class `Server`.

use super::{Bindings, DropIn, Registered, configure};
use crate::data::{Data, csv};
use crate::db::WaitBudget;
use crate::declaration::{Arguments, Context, Given, MAX_ARGUMENT_BYTES};
use crate::error::{Error, Result, quoted, require};
use crate::ext::function::answer::AsArray;
use crate::ext::function::parameter::Array;
use crate::ext::function::{Function, leak_method_info, php_functions};
use crate::ext::php::sapi;
use crate::ext::php::value::{given, keys_and_values};
use crate::ext::state::{self, quietly, with_site, with_worker};
use crate::operate::{self, FEATURES, health, housekeeping, status};
use crate::settings::nearest_name;
use crate::site::{Site, Worker};
use crate::sys::clock::Clock;
use crate::time::UnixTime;
use ext_php_rs::builders::ClassBuilder;
use ext_php_rs::flags::MethodFlags;
use ext_php_rs::zend::ClassEntry;

unsafe extern "C" {
    safe fn tally_install_autoloader(server_class: &'static mut ClassEntry);
}

pub const BINDINGS: Bindings = Bindings {
    functions: FUNCTIONS,
    drop_in: DropIn {
        register_classes: register_server,
        ..DropIn::NONE
    },
    ..Bindings::NONE
};

php_functions! {
    const FUNCTIONS: Typed;

    fn tally_flush() -> Result<AsArray> {
        with_site(|site| operate::flush(site, &FEATURES)).map(AsArray)
    }

    fn tally_degraded() -> Result<bool> {
        Ok(state::find_in_used(|worker| worker.is_degraded().then_some(())).is_some())
    }

    fn tally_tick() -> Result<()> {
        for feature in super::FEATURES {
            if let Some(on_tick) = feature.on_tick {
                state::or_fault(on_tick);
            }
        }
        let note_the_tick = |site: &Site| {
            site.is_long_lived.set(true);
            Ok(())
        };
        quietly(note_the_tick, |_| ())?;
        state::or_fault(|| {
            state::find_in_used(housekeeping_if_due);
            Ok(())
        });
        state::for_each_used(Worker::begin_afresh);
        Ok(())
    }

    /// With no store to read, it says why, and how many calls of this process have failed.
    fn tally_status() -> Result<AsArray> {
        let of_store = |site: &Site| Ok(status::status(site, &FEATURES, health::known(site, &FEATURES)));
        let status = match with_site(of_store) {
            Ok(status) => status,
            Err(error) => with_worker(|worker| status::without_store(worker, &error)),
        };
        Ok(AsArray(status))
    }

    fn tally_freeze_time(unix_time: Option<i64>) -> Result<()> {
        if let Some(time) = unix_time {
            require((1..=u32::MAX.into()).contains(&time), "$unixTime must be from 1 to 2^32 - 1")?;
        }
        with_worker(|worker| freeze(worker, unix_time.map(UnixTime)))
    }

    fn tally_admin(operation: &[u8], arguments: Array = Array::Empty) -> Result<Data> {
        require(operation.len() <= MAX_ARGUMENT_BYTES, "$operation is too long to be one")?;
        let operation = String::from_utf8_lossy(operation);
        let values = values_of(arguments);
        run_operation(&operation, values)
    }
}

/// The named ones need no worker or replace it, so they are not declared with `operation!`, which runs in one.
fn run_operation(operation: &str, values: Vec<Given>) -> Result<Data> {
    let arguments = |values| Arguments::new(operation, values);
    match operation {
        "start_afresh" => return state::enter_sandbox().map(Data::from),
        "note_a_test" => return configure::note_a_test(),
        "name_beacon" => return configure::name_beacon(arguments(values)),
        "enter_beacon" => return configure::enter_beacon(arguments(values)),
        "csv_cell" => return csv_cell(arguments(values)),
        _ => require_allowed(operation)?,
    }
    match operation {
        "use_config" => configure::use_config(arguments(values)),
        "use_application" => configure::use_application(arguments(values)),
        "usual_application" => configure::usual_application(),
        "nearest_name" => suggest_name(arguments(values)),
        _ => run_declared(operation, values),
    }
}

/// None if none was due.
fn housekeeping_if_due(worker: &mut Worker) -> Option<()> {
    let site = worker.site().ok()?;
    housekeeping::claim(site, &FEATURES)?.run(site, &FEATURES, WaitBudget::Housekeeping);
    Some(())
}

fn freeze(worker: &mut Worker, frozen: Option<UnixTime>) -> Result<()> {
    worker.settings.require_testing("tally_freeze_time()")?;
    worker.set_clock(Clock { frozen });
    Ok(())
}

/// A web request may run only the operations that are declared [`for_pages`](crate::declaration::Operation::for_pages).
fn require_allowed(operation: &str) -> Result<()> {
    let declared = FEATURES.operation(operation);
    if sapi::is_command_line() || declared.is_some_and(|declared| declared.is_for_pages) {
        return Ok(());
    }
    Err(Error::Argument(format!(
        "{} is for the command line only",
        quoted(operation.as_bytes())
    )))
}

fn values_of(array: Array<'_>) -> Vec<Given<'_>> {
    let mut values = Vec::new();
    if let Array::Given(array) = array {
        for (_key, value) in keys_and_values(array) {
            values.push(given(value));
        }
    }
    values
}

fn run_declared(operation: &str, values: Vec<Given>) -> Result<Data> {
    with_worker(|worker| {
        let mut context = Context {
            worker,
            features: &FEATURES,
        };
        operate::run_operation(&mut context, operation, values)
    })
}

fn csv_cell(mut arguments: Arguments) -> Result<Data> {
    arguments.require_at_most(1)?;
    let text = String::from_utf8_lossy(arguments.take("text")?);
    let cell = csv::without_formulas(&text);
    Ok(csv::quoted_if_needed(&cell).as_ref().into())
}

/// The known names come one to a line.
fn suggest_name(mut arguments: Arguments) -> Result<Data> {
    arguments.require_at_most(2)?;
    let typed: String = arguments.take("typed")?;
    let known = String::from_utf8_lossy(arguments.take("known")?);
    Ok(nearest_name(&typed, known.lines()).into())
}

php_functions! {
    const SERVER_METHODS: Untyped;

    fn isNotBusy() -> Result<bool> {
        let busy_load = with_worker(|worker| worker.settings.busy_load);
        Ok(!operate::is_busy(busy_load))
    }
}

/// Many applications have a `Server` of their own, so this one is in Tally's namespace, and an autoloader offers it.
fn register_server() -> Registered {
    let class = ClassBuilder::new("Tally\\Server").registration(|class, method_info| {
        leak_method_info(method_info);
        tally_install_autoloader(class);
    });
    let flags = MethodFlags::Public | MethodFlags::Static;
    Function::add_as_methods(SERVER_METHODS, flags, class).register()
}
