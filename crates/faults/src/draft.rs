//! A scenario as its keys, which can be written as a file and whose changes can be undone.

use std::fmt::{self, Display};

use linelab_scenario::Override;

/// Keys as `--set` takes them, with values in TOML, in the order in which they were first set.
#[derive(Clone, Default)]
pub struct Draft {
    entries: Vec<(String, String)>,
}

impl Draft {
    /// Gives the change that undoes it.
    pub fn set(&mut self, key: &str, value: impl Display) -> Override {
        let value = value.to_string();
        match self.entries.iter_mut().find(|entry| entry.0 == key) {
            Some(entry) => Override::new(key, std::mem::replace(&mut entry.1, value)),
            None => {
                self.entries.push((key.into(), value));
                Override::new(key, "")
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<&String> {
        self.entries.iter().find(|entry| entry.0 == key).map(|entry| &entry.1)
    }

    /// For a key of the subscriber `home`.
    pub fn home(&mut self, key: &str, value: impl Display) -> Override {
        self.set(&format!("subscriber.home.{key}"), value)
    }

    /// The items of a list in this table, each with its own keys.
    fn items(&self, list: &str) -> Vec<(&str, Self)> {
        let mut items: Vec<(&str, Self)> = Vec::new();
        for (key, value) in &self.entries {
            let Some((name, rest)) = key.strip_prefix(list).and_then(|it| it.split_once('.'))
            else {
                continue;
            };
            if items.iter().all(|item| item.0 != name) {
                items.push((name, Self::default()));
            }
            items
                .iter_mut()
                .filter(|item| item.0 == name)
                .for_each(|item| drop(item.1.set(rest, value)));
        }
        items
    }

    fn write_keys(&self, f: &mut fmt::Formatter, list: &str) -> fmt::Result {
        let mut own =
            self.entries.iter().filter(|(key, value)| !key.starts_with(list) && !value.is_empty());
        own.try_for_each(|(key, value)| writeln!(f, "{key} = {value}"))
    }
}

impl Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write_keys(f, "subscriber.")?;
        for (name, subscriber) in self.items("subscriber.") {
            writeln!(f, "\n[[subscriber]]\nname = \"{name}\"")?;
            subscriber.write_keys(f, "flow.")?;
            for (name, flow) in subscriber.items("flow.") {
                writeln!(f, "\n[[subscriber.flow]]\nname = \"{name}\"")?;
                flow.write_keys(f, "flow.")?;
            }
        }
        Ok(())
    }
}

pub fn word(text: &str) -> String {
    format!("\"{text}\"")
}

pub fn rate(bps: f64) -> String {
    format!("\"{:.0} kb/s\"", bps / 1e3)
}

pub fn time(seconds: f64) -> String {
    format!("\"{:.1} ms\"", seconds * 1e3)
}

pub fn size(bytes: f64) -> String {
    format!("\"{bytes:.0} B\"")
}
