//! What merging repaired, withheld, renamed or skipped.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use super::pins::Pins;
use crate::protocol::Kind;

/// How many definitions one warning names. It counts the rest.
const MAX_NAMED: usize = 20;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Warning {
    /// The definitions in one list that have the same fault. A server tends to repeat a mistake.
    Definitions {
        kind: Kind,
        source: Arc<str>,
        labels: Vec<String>,
        fault: Fault,
    },
    /// The instructions of this server are not the ones in the lock.
    UnpinnedInstructions(Arc<str>),
    Collision {
        kind: Kind,
        full_name: Arc<str>,
        listed: Arc<str>,
    },
    NothingToReword {
        kind: Kind,
        file: Arc<Path>,
        name: Arc<str>,
    },
    /// The file has no `input`, and no remote tool to take one from.
    NoInput(Arc<Path>),
    NoUri {
        kind: Kind,
        file: Arc<Path>,
    },
    RepeatedUri {
        kind: Kind,
        file: Arc<Path>,
        uri: Arc<str>,
    },
    /// A project's file has a name that the user's rules hide.
    RuledOut {
        file: Arc<Path>,
        name: Arc<str>,
    },
    /// The tool's calls fail, since its wrapper no longer has its name.
    DetachedWrapper {
        file: Arc<Path>,
        tool: Arc<str>,
    },
    /// The file replaces nothing, but its name is close to that of `remote`.
    NearMiss {
        file: Arc<Path>,
        name: Arc<str>,
        remote: Arc<str>,
    },
    /// The file is complete enough to be a tool of its own, but has a former name of `tool`.
    PossibleWrapper {
        file: Arc<Path>,
        tool: Arc<str>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fault {
    /// These fields were invalid, and have been mended or dropped.
    Repaired(Vec<&'static str>),
    /// The definition is beyond repair, for this reason.
    Invalid(String),
    Repeated,
    Unpinned,
}

impl Warning {
    /// What happened, without the advice.
    pub(crate) fn what(&self) -> String {
        let lock = Pins::FILE_NAME;
        match self {
            Self::Definitions { kind, source, labels, fault } => {
                let things = format!("{} of {source}", enumerate(kind.noun(), labels));
                match fault {
                    Fault::Repaired(fields) => {
                        format!("Repaired {things}: invalid {}", fields.join(", "))
                    }
                    Fault::Invalid(reason) => format!("Withheld {things}: {reason}"),
                    Fault::Repeated => {
                        format!("Took {things} as first defined: it is listed again, differently")
                    }
                    Fault::Unpinned => format!("Withheld {things}: changed or new since {lock}"),
                }
            }
            Self::UnpinnedInstructions(server) => {
                format!("Withheld the instructions of {server}: changed or new since {lock}")
            }
            Self::Collision { kind, full_name, listed } => {
                let noun = kind.noun();
                format!("Listed the {noun} {full_name:?} as {listed}, to tell it from another")
            }
            Self::NothingToReword { kind, file, name } => format!(
                "Skipped {}: it has no code to run, and there is no remote {} {name:?} for it to \
                 reword",
                file.display(),
                kind.noun(),
            ),
            Self::NoInput(file) => format!(
                "{} is listed with no arguments: it has no input, and no remote tool to inherit one from",
                file.display()
            ),
            Self::NoUri { kind, file } => {
                format!("Skipped {}: it has no valid {}", file.display(), kind.identifier())
            }
            Self::RepeatedUri { kind, file, uri } => {
                format!("Skipped {}: another file is the {} {uri}", file.display(), kind.noun())
            }
            Self::RuledOut { file, name } => {
                format!("Skipped {}: your own configuration or lock hides {name}", file.display())
            }
            Self::DetachedWrapper { file, tool } => {
                format!("Calls of {tool} fail: its wrapper {} has another name", file.display())
            }
            Self::NearMiss { file, name, remote } => {
                format!("{} is the tool {name}, and does not replace {remote}", file.display())
            }
            Self::PossibleWrapper { file, tool } => format!(
                "{} is a tool of its own, and does not wrap {tool}, whose former name it has",
                file.display()
            ),
        }
    }

    /// What the user can do about it, where [`Self::what`] does not make that plain.
    pub(crate) fn advice(&self) -> Option<String> {
        match self {
            Self::Definitions { fault: Fault::Unpinned, .. } | Self::UnpinnedInstructions(_) => {
                Some(Pins::HOW_TO_ACCEPT.into())
            }
            Self::DetachedWrapper { tool, .. } => Some(format!(
                "give a wrapper the name {tool}; if that file is a tool of its own, give it a \
                 description and an input, and restart zeromcp"
            )),
            Self::PossibleWrapper { tool, .. } => {
                Some(format!("if it is meant to, give the file the name {tool}"))
            }
            Self::NearMiss { .. } => Some("if it is meant to, give the file that very name".into()),
            Self::NoInput(_) => Some("give the file an \"input\" of its own".into()),
            Self::RuledOut { .. } => Some("to use it, let that name through there".into()),
            _ => None,
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what())?;
        let Some(mut advice) = self.advice() else { return Ok(()) };
        advice[..1].make_ascii_uppercase();
        write!(f, ". {advice}")
    }
}

fn enumerate(noun: &str, labels: &[String]) -> String {
    match labels.split_at(labels.len().min(MAX_NAMED)) {
        ([only], _) => format!("{noun} {only}"),
        (all, []) => format!("{noun}s {}", all.join(", ")),
        (first, rest) => format!("{noun}s {} and {} more", first.join(", "), rest.len()),
    }
}

/// The faults found in one list, each with the labels of the definitions that have it.
#[derive(Default)]
pub(super) struct Faults(IndexMap<Fault, Vec<String>>);

impl Faults {
    pub(super) fn add(&mut self, fault: Fault, label: String) {
        self.0.entry(fault).or_default().push(label);
    }

    pub(super) fn into_warnings(self, kind: Kind, source: &str) -> impl Iterator<Item = Warning> {
        self.0.into_iter().map(move |(fault, labels)| Warning::Definitions {
            kind,
            source: source.into(),
            labels,
            fault,
        })
    }
}
