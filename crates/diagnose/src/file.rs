//! What is told of each file.

use linelab_capture::{Contents, Ending};
use linelab_page::format::{count, counted};
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct File {
    pub file: String,
    /// Absent unless it is a capture.
    pub packets: Option<u64>,
    pub tcp_packets: Option<u64>,
    pub transfers: u64,
    /// What is wrong with it, or what it has in place of transfers.
    pub notes: Vec<String>,
}

impl File {
    pub(crate) fn of_capture(file: String, contents: &Contents, transfers: u64) -> Self {
        let (packets, mut notes) = (counted(contents.packets, "packet"), Vec::new());
        match contents.ending {
            Ending::CutOff => notes.push(format!("It is cut off after {packets}.")),
            Ending::Damaged => {
                notes.push(format!("It is damaged after {packets}, and the rest is left out."))
            }
            Ending::Whole | Ending::Stopped => {}
        }
        let others =
            contents.others.iter().map(|(kind, &number)| format!("{} {kind}", count(number)));
        let others = others.collect::<Vec<_>>().join(", ");
        if contents.packets == 0 {
            notes.push("It has no packets.".into());
        } else if contents.tcp == 0 {
            notes.push(format!("It has no TCP, in {packets}: {others}."));
        } else if transfers == 0 {
            notes.push(format!("No data is sent in its {}.", counted(contents.tcp, "TCP packet")));
        }
        if let Some(link) = &contents.unknown_link {
            notes.push(format!(
                "Link type {link} cannot be read. Capture on an Ethernet or IP interface, or with `-i any`."
            ));
        }
        if contents.untimed > 0 && contents.tcp > 0 {
            notes.push(format!("It has no time for {}.", counted(contents.untimed, "packet")));
        }
        if contents.clock_steps > 0 && contents.tcp > 0 {
            let steps = counted(contents.clock_steps, "time");
            notes.push(format!("Its clock goes back {steps}, and is taken to run on from there."));
        }
        if contents.translated > 0 {
            let connections = counted(contents.translated, "connection");
            notes
                .push(format!("It has {connections} on both sides of a NAT, and one side counts."));
        }
        Self {
            file,
            packets: Some(contents.packets),
            tcp_packets: Some(contents.tcp),
            transfers,
            notes,
        }
    }
}
