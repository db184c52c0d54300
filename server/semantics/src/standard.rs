//! The traits and containers of the standard library that ordinary CUDA code leans on.

use std::rc::Rc;

use crate::entities::{Argument, Fingerprint, Meaning, Operand, Standard, Type};
use crate::values::{Value, digest};

/// Those whose elements `[]`, `at` and a range-for give, and whose first argument is the element's type.
const SEQUENCES: [&str; 8] =
    ["vector", "array", "deque", "span", "list", "initializer_list", "host_vector", "valarray"];
/// Those that `*` and `->` look into.
const HOLDERS: [&str; 3] = ["unique_ptr", "shared_ptr", "optional"];
const MAPS: [&str; 2] = ["map", "unordered_map"];

const TRAITS: &str = "is_same is_integral is_floating_point is_arithmetic is_pointer is_void is_const is_signed \
    is_unsigned conditional enable_if remove_cv remove_const remove_reference remove_cvref remove_pointer decay \
    integral_constant bool_constant true_type false_type pair void";

/// The name without its namespace, if that is the standard library's or that of NVIDIA's version of it.
pub(crate) fn unqualified(name: &str) -> Option<&str> {
    ["std::", "cuda::std::", "thrust::"].iter().find_map(|namespace| name.strip_prefix(namespace))
}

fn is_modelled(name: &str) -> bool {
    SEQUENCES.contains(&name)
        || HOLDERS.contains(&name)
        || MAPS.contains(&name)
        || TRAITS.split_whitespace().any(|known| known == name)
}

/// What `name<arguments>` means, for a name without its namespace. `None` for one that we do not model.
pub(crate) fn meaning(name: &str, arguments: &[Argument]) -> Option<Meaning> {
    let instance = |name: &str| {
        let fingerprint = Fingerprint::of_instance(digest(name), arguments);
        // Several of these have more than one spelling, or arguments with defaults.
        let fingerprint = Fingerprint { is_exact: fingerprint.is_exact && name.ends_with("vector"), ..fingerprint };
        is_modelled(name).then(|| Standard { name: name.into(), arguments: arguments.to_vec(), fingerprint })
    };
    if let Some(standard) = instance(name) {
        return Some(Meaning::Type(Type::Standard(Rc::new(standard))));
    }
    let (name, member) = match name.rsplit_once('_')? {
        (name, "t") => (name, "type"),
        (name, "v") => (name, "value"),
        _ => return None,
    };
    Some(instance(name)?.member(member))
}

/// The result of `make_unique<T>()` and its like.
pub(crate) fn made_by(function: &str, arguments: &[Argument]) -> Option<Type> {
    let holder = match function {
        "declval" => return Some(arguments.first()?.as_type().blurred()),
        "make_unique" => "unique_ptr",
        "make_shared" => "shared_ptr",
        "make_optional" => "optional",
        _ => return None,
    };
    if let Meaning::Type(of) = meaning(holder, arguments)? { Some(of) } else { None }
}

impl Standard {
    fn argument(&self, position: usize) -> Argument {
        self.arguments.get(position).cloned().unwrap_or_default()
    }

    fn type_argument(&self, position: usize) -> Type {
        self.argument(position).as_type()
    }

    /// What `::name` or `.name` means, if it is no method.
    pub fn member(&self, name: &str) -> Meaning {
        match name {
            "type" => Meaning::Type(self.transformed().unwrap_or_default()),
            "value" => self.value().map_or(Meaning::Unknown, Meaning::Value),
            "value_type" if SEQUENCES.contains(&&*self.name) => Meaning::Type(self.type_argument(0)),
            "first" | "second" if self.name == "pair" => {
                Meaning::Value(Operand::of_type(self.type_argument(usize::from(name == "second"))))
            }
            _ => Meaning::Unknown,
        }
    }

    /// The `::value` of a trait.
    pub fn value(&self) -> Option<Operand> {
        let subject = self.type_argument(0);
        let is_known =
            subject.bare().fingerprint().is_exact && !matches!(subject, Type::Blurred(_) | Type::Reference(_));
        let truth = match self.name.as_str() {
            "integral_constant" | "bool_constant" => {
                let Argument::Value(operand) = self.arguments.last()? else { return None };
                return Some(operand.clone());
            }
            "true_type" => true,
            "false_type" => false,
            "is_same" => subject.is_same(&self.type_argument(1))?,
            // NVIDIA's version of these traits has an opinion of its own on the 16-bit floats.
            _ if !is_known || matches!(subject.bare(), Type::Toolkit(_)) => return None,
            "is_integral" => subject.number().is_some_and(|number| !number.is_real()),
            "is_floating_point" => subject.number().is_some_and(|number| number.is_real()),
            "is_arithmetic" => subject.number().is_some(),
            "is_signed" => subject.number().is_some_and(|number| number.is_signed()),
            "is_unsigned" => subject.number().is_some_and(|number| !number.is_signed()),
            "is_pointer" => matches!(subject.bare(), Type::Pointer(_)),
            "is_void" => matches!(subject.bare(), Type::Void),
            "is_const" => subject.is_const(),
            _ => return None,
        };
        Some(Operand::truth(Value::integer(truth)))
    }

    /// The `::type` of a trait.
    fn transformed(&self) -> Option<Type> {
        let condition = || {
            let Argument::Value(condition) = self.argument(0) else { return None };
            Some(condition.value.number()? != 0)
        };
        let subject = self.type_argument(0);
        let is_reference = matches!(subject, Type::Blurred(_) | Type::Reference(_));
        Some(match self.name.as_str() {
            "conditional" => self.type_argument(if condition()? { 1 } else { 2 }),
            "enable_if" if !condition()? => Type::Invalid,
            "enable_if" if self.arguments.len() == 1 => Type::Void,
            "enable_if" => self.type_argument(1),
            "remove_cv" | "remove_const" if is_reference || subject.is_volatile() => subject.blurred(),
            "remove_cv" | "remove_const" | "remove_cvref" => subject.bare().clone(),
            "remove_reference" => subject.referent().clone(),
            "decay" => subject.decayed(),
            "remove_pointer" if !is_reference => match subject.bare() {
                Type::Pointer(pointee) => (**pointee).clone(),
                Type::Toolkit(_) => return None,
                _ => subject,
            },
            _ => return None,
        })
    }

    /// What a structured binding gives.
    pub fn part(&self, position: usize) -> Type {
        match self.name.as_str() {
            "pair" => self.type_argument(position),
            "array" => self.type_argument(0),
            _ => Type::Unknown,
        }
    }

    /// What a range-for gives.
    pub fn element(&self) -> Type {
        if SEQUENCES.contains(&&*self.name) {
            self.type_argument(0)
        } else if MAPS.contains(&&*self.name) {
            let Some(Meaning::Type(pair)) = meaning("pair", &self.arguments) else { return Type::Unknown };
            pair
        } else {
            Type::Unknown
        }
    }

    /// What `[]` and `at` give.
    pub fn indexed(&self) -> Type {
        match self.name.as_str() {
            name if MAPS.contains(&name) => self.type_argument(1),
            name if HOLDERS.contains(&name) => self.type_argument(0).pointee().cloned().unwrap_or_default(),
            _ => self.element(),
        }
    }

    /// What `*` and `->` give.
    pub fn held(&self) -> Type {
        if HOLDERS.contains(&&*self.name) { self.type_argument(0) } else { Type::Unknown }
    }

    pub fn method_result(&self, method: &str) -> Type {
        let pointer_to = |of: Type| if of.is_unknown() { of } else { of.pointer().blurred() };
        match method {
            "at" => self.indexed().blurred(),
            "front" | "back" | "emplace_back" => self.element().blurred(),
            "value" | "value_or" => self.held().blurred(),
            "get" => pointer_to(self.held()),
            // An iterator is used as a pointer is.
            "data" | "begin" | "cbegin" | "end" | "rbegin" | "find" => pointer_to(self.element().blurred()),
            _ => Type::Unknown,
        }
    }
}
