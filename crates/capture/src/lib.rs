//! Reads packet captures, and rebuilds their TCP transfers. It names no causes, and keeps no payload.
//!
//! The `container` gives frames, and `headers` their segments. The `table` files those by
//! subscriber, in bounded memory, and hands each subscriber's on as a [`Stretch`] of [`Flow`]s, whose
//! round trips, flights and losses `rebuild` has worked out from wherever the capture was taken.

mod connection;
mod container;
mod contents;
mod flow;
mod headers;
mod old_pcap;
mod options;
mod rebuild;
mod table;
mod translated;

use std::ops::ControlFlow;
use std::sync::mpsc;
use std::{io, panic, thread};

pub use container::{Capture, Opened, open};
pub use contents::{Contents, Ending};
pub use flow::{Counts, Flow, Packet, Pause, Stretch, Vantage};
pub use ipnet::IpNet;
use linelab_model::engine::prefetch::prefetch_beyond;

use headers::Content;
use table::Table;

/// How often the caller may stop the work, in packets.
const PROGRESS_STEP: u64 = 1 << 16;
/// Packets go from the reader to the table in batches, and on from there in stretches. So many of
/// each may wait, which lets all three threads run.
const BATCH: usize = 4096;
const BATCHES: usize = 16;
const STRETCHES: usize = 2;

/// Takes a capture's traffic as it is read.
pub type Sink<'a> = &'a mut (dyn FnMut(Stretch) + Send);

impl Capture<'_> {
    /// Addresses within `subscribers` are at the subscribers' ends of their lines. `sink` is called
    /// on another thread, and `go_on` now and then on this one.
    pub fn read(
        self,
        subscribers: &[IpNet],
        sink: Sink,
        go_on: &mut dyn FnMut() -> bool,
    ) -> io::Result<Contents> {
        let (sender, batches) = mpsc::sync_channel::<Vec<(f64, Content)>>(BATCHES);
        let (emptied, spares) = mpsc::channel();
        let (rebuilt, stretches) = mpsc::sync_channel(STRETCHES);
        thread::scope(|scope| {
            scope.spawn(move || stretches.into_iter().for_each(sink));
            let filing = scope.spawn(move || {
                let sink: Sink = &mut |stretch| _ = rebuilt.send(stretch);
                let mut table = Table::new(subscribers);
                for mut batch in batches {
                    for packet @ (time_s, content) in &batch {
                        // Another core has written it.
                        prefetch_beyond(packet, 12);
                        table.add(*time_s, content, sink);
                    }
                    batch.clear();
                    _ = emptied.send(batch);
                }
                table.finish(sink)
            });
            let (mut contents, mut batch) = (Contents::default(), Vec::with_capacity(BATCH));
            let ending = self.for_each_frame(|frame| {
                let (time_s, content) =
                    (contents.count_frame(frame.time_ns), headers::parse(&frame));
                contents.count(&content, frame.link);
                batch.push((time_s, content));
                if batch.len() == BATCH {
                    let spare = spares.try_recv().unwrap_or_else(|_| Vec::with_capacity(BATCH));
                    _ = sender.send(std::mem::replace(&mut batch, spare));
                }
                match contents.packets % PROGRESS_STEP != 0 || go_on() {
                    true => ControlFlow::Continue(()),
                    false => ControlFlow::Break(()),
                }
            });
            _ = sender.send(batch);
            drop(sender);
            contents.translated = filing.join().unwrap_or_else(|it| panic::resume_unwind(it));
            contents.ending = ending?;
            Ok(contents)
        })
    }
}
