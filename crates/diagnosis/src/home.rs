//! Seen from the ends, what holds a transfer may be the home's Wi-Fi as well as the ISP's line.

use linelab_model::topology::Party;

use crate::{Cause, Confidence, Evidence, Finding};

/// Takes the ISP's name off what Wi-Fi would explain as well. Wi-Fi sends in turns, so only packets
/// that are seen to come evenly rule it out.
pub fn leave_open(evidence: &Evidence, findings: &mut [Finding]) {
    let may_be_wireless = match &evidence.trace {
        Some(trace) => !(trace.is_even && trace.is_at_home_end),
        None => evidence.counters.is_some(),
    };
    for finding in findings.iter_mut().filter(|it| may_be_wireless && it.who() == Some(Party::Isp))
    {
        // Wi-Fi queues, drops and changes its rate, but has no token bucket.
        let is_policer = finding.cause() == Cause::Policer;
        finding.may_be_wifi = !is_policer || finding.confidence == Confidence::Possible;
        finding.place = finding.place.take().filter(|_| is_policer);
    }
}
