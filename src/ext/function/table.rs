//! What PHP is told about a function as the module starts.

use super::answer::Answer;
use super::call::Arity;
use super::parameter::Parameter;
use crate::ext::php::value::Types;
use ext_php_rs::args::{Arg, ArgInfoTables, required_count};
use ext_php_rs::builders::{ClassBuilder, FunctionBuilder};
use ext_php_rs::error::{Error, Result};
use ext_php_rs::flags::{DataType, MethodFlags};
use ext_php_rs::types::Zval;
use ext_php_rs::zend::{ClassEntry, ExecuteData, FunctionEntry};
use std::ffi::{CString, c_char};
use std::marker::PhantomData;

unsafe extern "C" {
    fn tally_register_functions(functions: *const FunctionEntry, module_type: i32) -> bool;
    fn tally_register_final_class(
        name: *const c_char,
        methods: *const FunctionEntry,
    ) -> &'static mut ClassEntry;
}

/// Made by `php_functions!`.
pub struct Function {
    pub name: &'static str,
    pub style: Style,
    pub handler: extern "C" fn(&mut ExecuteData, &mut Zval),
    pub parameters: fn() -> Vec<ParameterInfo>,
    pub returns: ReturnType,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Like PHP's own functions.
    Typed,
    /// It declares no return type and takes any number of arguments, so that no call of a drop-in name throws.
    Untyped,
}

impl Style {
    pub const fn arity(self, is_each_optional: &[bool]) -> Arity {
        match self {
            Self::Typed => Arity {
                min: required_count(is_each_optional) as u32,
                max: is_each_optional.len() as u32,
            },
            Self::Untyped => Arity {
                min: 0,
                max: u32::MAX,
            },
        }
    }
}

pub struct ParameterInfo {
    name: String,
    types: Types,
    /// As PHP code.
    default: Option<String>,
}

impl ParameterInfo {
    pub fn of<'a, T: Parameter<'a>>(rust_name: &str, default: Option<T>) -> Self {
        Self {
            name: camel_case(rust_name),
            types: T::TYPES,
            default: default.map(|value| value.as_default().expect("PHP can spell the default")),
        }
    }
}

fn camel_case(snake_case: &str) -> String {
    let mut words = snake_case.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for word in words {
        let (initial, rest) = word.split_at(1);
        name.push_str(&initial.to_ascii_uppercase());
        name.push_str(rest);
    }
    name
}

pub struct ReturnType {
    data_type: DataType,
    is_nullable: bool,
}

impl ReturnType {
    pub const fn of<T: Answer>(_returned: PhantomData<crate::error::Result<T>>) -> Self {
        Self {
            data_type: T::TYPE,
            is_nullable: T::IS_NULLABLE,
        }
    }
}

impl Function {
    /// Declares every parameter as `mixed`, since `Arg` knows neither unions nor untyped parameters.
    fn builder(&self, parameters: &[ParameterInfo]) -> FunctionBuilder<'static> {
        let mut builder = FunctionBuilder::new(self.name, self.handler);
        let mut required = 0;
        for parameter in parameters {
            let mut arg = Arg::new(&parameter.name, DataType::Mixed);
            match &parameter.default {
                Some(default) => arg = arg.default(default),
                None => required += 1,
            }
            builder = builder.arg(arg);
        }
        // PHP lets no constructor declare what it returns.
        if self.style == Style::Typed && self.name != "__construct" {
            const BY_REFERENCE: bool = false;
            let returns = &self.returns;
            builder = builder.returns(returns.data_type, BY_REFERENCE, returns.is_nullable);
        }
        builder.required_args(required)
    }

    fn entry(&self) -> Result<FunctionEntry> {
        let parameters = (self.parameters)();
        let (mut entry, mut info) = self.builder(&parameters).build()?;
        // The first element describes the return value.
        for (info, parameter) in info.iter_mut().skip(1).zip(&parameters) {
            info.type_.type_mask = parameter.types.mask();
        }
        // The engine goes on using it.
        entry.arg_info = Box::leak(info).as_ptr();
        Ok(entry)
    }

    /// A method can have no parameters, since `ClassBuilder` gives no chance to set their types.
    pub fn add_as_methods(
        methods: &[Self],
        flags: MethodFlags,
        mut class: ClassBuilder,
    ) -> ClassBuilder {
        for method in methods {
            assert!((method.parameters)().is_empty(), "{}", method.name);
            class = class.method(method.builder(&[]), flags);
        }
        class
    }
}

/// To be called as the module starts. It fails if one of the names is taken.
pub fn register(functions: &[Function], module_type: i32) -> Result<()> {
    let mut entries = Vec::new();
    for function in functions {
        entries.push(function.entry()?);
    }
    entries.push(FunctionEntry::end());
    // SAFETY: the table ends as the engine expects, and is never freed.
    if unsafe { tally_register_functions(entries.leak().as_ptr(), module_type) } {
        return Ok(());
    }
    let names: Vec<_> = functions.iter().map(|function| function.name).collect();
    let function = names.join(" or ");
    Err(Error::DuplicateFunction { function })
}

/// For a class whose methods have parameters. To be called as the module starts.
pub fn register_final_class(
    name: &str,
    declare_properties: extern "C" fn(&mut ClassEntry),
    methods: &[(&[Function], MethodFlags)],
) -> Result<()> {
    let mut entries = Vec::new();
    for (functions, flags) in methods {
        for function in *functions {
            let mut entry = function.entry()?;
            entry.flags = flags.bits();
            entries.push(entry);
        }
    }
    entries.push(FunctionEntry::end());
    let name = CString::new(name)?;
    // SAFETY: the engine copies the name. The table ends as it expects, and is never freed.
    let class = unsafe { tally_register_final_class(name.as_ptr(), entries.leak().as_ptr()) };
    declare_properties(class);
    Ok(())
}

/// For `ClassBuilder::registration`, which hands over tables that the engine goes on using.
pub fn leak_method_info(info: ArgInfoTables) {
    Box::leak(info);
}
