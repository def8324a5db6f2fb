//! What `--deny`, `--allow` and `--baseline` make of a warning.

use std::fmt;
use std::str::FromStr;

use super::Code;
use super::baseline::Baseline;
use super::report::Severity;

/// What `--deny` and `--allow` take: `warnings`, a code, or `CODE=WHAT` for one kind under a code.
///
/// ```
/// let mut options = ll2mlir::Options::default();
/// options.deny.push("warnings".parse()?);
/// options.allow.push("lost-debug-info=DIEnumerator".parse()?);
/// # Ok::<(), ll2mlir::BadSetting>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// `None` stands for every warning.
    code: Option<Code>,
    what: Option<String>,
}

/// Text that is not the [`Rule`] or [`Baseline`] that it should be.
#[derive(Clone, Debug)]
pub struct BadSetting(pub(super) String);

impl fmt::Display for BadSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadSetting {}

impl FromStr for Rule {
    type Err = BadSetting;

    fn from_str(text: &str) -> Result<Self, BadSetting> {
        let (word, what) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
        let code = Code::from_ll(word.as_bytes());
        match (code, what) {
            (Some(_), Some("")) => Err(BadSetting("the kind after `=` is missing".into())),
            (Some(_), _) => Ok(Self { code, what: what.map(String::from) }),
            (None, None) if word == "warnings" => Ok(Self { code, what: None }),
            (None, _) => {
                let codes: Vec<_> = Code::ALL.iter().map(|code| code.ll()).collect();
                let codes = codes.join(", ");
                Err(BadSetting(format!("expected `warnings`, CODE or CODE=WHAT; codes: {codes}")))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Policy<'a> {
    pub deny: &'a [Rule],
    pub allow: &'a [Rule],
    pub baseline: Option<&'a Baseline>,
}

impl Policy<'_> {
    /// `None` if it is silenced. The narrowest rule holds; between equals, denying wins.
    pub fn severity(&self, code: Code, what: &str) -> Option<Severity> {
        self.rule_for_code(code, what).or_else(|| self.rule(None, None)).unwrap_or_else(|| {
            // A baseline with nothing to deny would do nothing.
            let denies_all = self.baseline.is_some() && self.deny.is_empty();
            Some(if denies_all { Severity::Error } else { Severity::Warning })
        })
    }

    /// Whether a loss of meaning is accepted, which takes a rule that names its code.
    pub fn accepts(&self, code: Code, what: &str) -> bool {
        self.rule_for_code(code, what) == Some(None)
    }

    #[cfg(feature = "cli")]
    pub fn silences_all(&self) -> bool {
        self.rule(None, None) == Some(None)
    }

    fn rule_for_code(&self, code: Code, what: &str) -> Option<Option<Severity>> {
        self.rule(Some(code), Some(what)).or_else(|| self.rule(Some(code), None))
    }

    fn rule(&self, code: Option<Code>, what: Option<&str>) -> Option<Option<Severity>> {
        let has = |rules: &[Rule]| {
            rules.iter().any(|rule| rule.code == code && rule.what.as_deref() == what)
        };
        if has(self.deny) { Some(Some(Severity::Error)) } else { has(self.allow).then_some(None) }
    }
}
