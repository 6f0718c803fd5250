//! Cases kept on disk, since finding one takes several runs.

use std::path::Path;
use std::{fs, io};

use linelab_lift::Figures;
use linelab_model::cause::Cause;
use serde::{Deserialize, Serialize};

use crate::Case;
use crate::case::Drawn;

/// What the runs showed. The rest is drawn again, which also tells whether the generator has changed.
#[derive(Serialize, Deserialize)]
struct Kept {
    attempt: u64,
    text: String,
    /// In order, each with whether it may lead.
    planted: Vec<(Cause, bool)>,
    baseline: Figures,
    lifted: Figures,
}

impl Case {
    /// [`Case::generate`], by way of a file in this folder.
    pub fn cached(seed: u64, folder: &Path) -> io::Result<Self> {
        let path = folder.join(format!("{seed}.json"));
        let kept = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(case) = kept.and_then(|kept| Self::restore(seed, kept)) {
            return Ok(case);
        }
        let case = Self::generate(seed);
        let kept = Kept {
            attempt: case.attempt,
            text: case.text.clone(),
            planted: case.planted.iter().map(|it| (it.cause, it.may_lead)).collect(),
            baseline: case.baseline,
            lifted: case.lifted,
        };
        fs::create_dir_all(folder)?;
        fs::write(path, serde_json::to_vec(&kept)?)?;
        Ok(case)
    }

    fn restore(seed: u64, kept: Kept) -> Option<Self> {
        let Kept { attempt, text, planted, baseline, lifted } = kept;
        let drawn = Drawn::of(seed, attempt).filter(|it| it.text == text)?;
        let restored = |(cause, may_lead)| {
            let planted = drawn.planted.iter().find(|it| it.cause == cause)?;
            Some(crate::Planted { may_lead, ..planted.clone() })
        };
        let planted = planted.into_iter().map(restored).collect::<Option<_>>()?;
        let has_fair_share = drawn.line.has_fair_share;
        Some(Self { seed, attempt, text, planted, has_fair_share, baseline, lifted })
    }
}
