//! The faults. Each gives the changes that undo it.

use linelab_model::cause::Cause;
use linelab_model::config::{AccessKind, Direction};
use linelab_scenario::Override;

use crate::dice::Dice;
use crate::draft::{rate, size, time, word};
use crate::line::{DEFAULT_PIPE_BYTES, Line};

type Plant = fn(&mut Line, &mut Dice) -> Vec<Override>;

/// Every cause that a scenario can hold.
pub const FAULTS: &[(Cause, Plant)] = &[
    (Cause::Shared, shared),
    (Cause::Core, core),
    (Cause::Port, |line, dice| port(line, dice, line.there("port"), line.there("port_buffer"))),
    (Cause::LanPort, |line, dice| port(line, dice, "lan.port".into(), "lan.buffer".into())),
    (Cause::Wifi, wifi),
    (Cause::CompetingFlows, competing_flows),
    (Cause::Tcont, tcont),
    (Cause::Shaper, shaper),
    (Cause::Policer, policer),
    (Cause::Buffer, buffer),
    (Cause::QueueDelay, queue_delay),
    (Cause::Loss, loss),
    (Cause::AckPath, ack_path),
    (Cause::ReceiveWindow, |line, dice| window(line, dice, "flow.test.tcp.receive_window")),
    (Cause::SendBuffer, send_buffer),
    (Cause::SlowStart, slow_start),
    (Cause::Application, application),
];

/// The media and directions on which all of these can be planted.
pub fn grounds(causes: &[Cause]) -> (&'static [AccessKind], &'static [Direction]) {
    if causes.contains(&Cause::Tcont) {
        (&[AccessKind::Gpon, AccessKind::Xgpon, AccessKind::Xgspon], &[Direction::Up])
    } else {
        (AccessKind::ALL, &[Direction::Down, Direction::Down, Direction::Up])
    }
}

/// A rate well below the line's.
fn low_rate(line: &Line, dice: &mut Dice) -> f64 {
    line.bps * dice.between(0.1, 0.8)
}

fn shared(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    let capacity_bps = line.bps * dice.between(1.3, 3.0);
    if let Some(key) = line.shared_rate_key().filter(|_| dice.chance(0.7)) {
        line.has_fair_share = true;
        // A slower fibre fills with fewer packets. Fast lines fill the real one.
        if line.bps < 5e8 {
            line.draft.set(&key, rate(1.2 * capacity_bps));
        }
    } else {
        let buffer = line.ample_buffer(dice, capacity_bps);
        line.draft.set("core.rate", rate(capacity_bps));
        line.draft.set("core.buffer", buffer);
    }
    line.add_neighbours("busy", line.bps * dice.between(0.7, 1.4));
    if dice.chance(0.25) {
        line.draft.set("subscriber.busy.flow.load.type", word("udp"));
        line.draft.set("subscriber.busy.flow.load.rate", rate(line.bps * dice.between(0.2, 0.6)));
    }
    vec![line.draft.set("subscriber.busy.count", dice.between(2.0, 10.0) as u32)]
}

fn wifi(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    let (phy_bps, frames) =
        ((line.bps * dice.between(0.15, 1.0)).max(6e6), dice.pick(&[8, 32, 64, 64]));
    let buffer = line.ample_buffer(dice, phy_bps);
    line.draft.home("lan.wifi.phy", "");
    let wifi = format!("{{ phy = {}, aggregate = {frames} }}", rate(phy_bps));
    vec![line.draft.home("lan.wifi", wifi), line.draft.home("lan.buffer", buffer)]
}

fn core(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    // Neighbours on so slow a core would be a second fault.
    line.add_neighbours("quiet", line.bps);
    let bps = low_rate(line, dice);
    let buffer = line.ample_buffer(dice, bps);
    vec![line.draft.set("core.rate", rate(bps)), line.draft.set("core.buffer", buffer)]
}

fn port(line: &mut Line, dice: &mut Dice, key: String, buffer_key: String) -> Vec<Override> {
    let ethernet =
        [1e8, 1e7].into_iter().find(|&bps| bps < 0.8 * line.bps).filter(|_| dice.chance(0.6));
    let bps = ethernet.unwrap_or(low_rate(line, dice));
    let buffer = if dice.chance(0.7) { line.ample_buffer(dice, bps) } else { String::new() };
    vec![line.draft.home(&key, rate(bps)), line.draft.home(&buffer_key, buffer)]
}

fn competing_flows(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    line.draft.home("flow.rival.direction", word(line.way.name()));
    line.draft.home("flow.rival.count", 0);
    let mut count = dice.between(1.0, 16.0) as u32;
    match dice.pick(&["tcp", "tcp", "bbr", "udp", "udp", "class", "near", "late", "web"]) {
        "tcp" => {}
        "near" => {
            drop(line.draft.home("flow.rival.rtt", time(line.rtt_s * dice.between(0.2, 2.0))))
        }
        "late" => {
            drop(line.draft.home("flow.rival.start", time(line.warmup_s * dice.between(0.3, 1.8))))
        }
        "web" => {
            let bps = line.bps * dice.between(0.3, 0.8);
            let mean = size(bps / 8.0 * dice.between(0.02, 0.3));
            line.draft.home("flow.rival.size", format!("{{ exponential = {{ mean = {mean} }} }}"));
            line.draft.home("flow.rival.offered_rate", rate(bps));
            count = 1;
        }
        "bbr" => {
            drop(line.draft.home("flow.rival.tcp", "{ profile = \"linux\", congestion = \"bbr\" }"))
        }
        kind => {
            let share =
                if kind == "class" { dice.between(0.6, 1.3) } else { dice.between(0.25, 0.85) };
            line.draft.home("flow.rival.type", word("udp"));
            line.draft.home("flow.rival.rate", rate(share * line.bps));
            count = 1;
            if kind == "udp" && dice.chance(0.3) {
                line.draft.home("flow.rival.on", time(dice.between(0.1, 1.0)));
                line.draft.home("flow.rival.off", time(dice.between(0.05, 0.5)));
            }
            if kind == "class" {
                let weight = dice.pick(&[1, 2, 3]);
                line.draft.home(&line.there("queue"), word("wrr"));
                let classes = format!(
                    "[{{ match = {{ protocol = \"udp\" }}, weight = {weight}, buffer = \"5 ms\" }}]"
                );
                line.draft.home(&line.there("classes"), classes);
            }
        }
    }
    vec![line.draft.home("flow.rival.count", count)]
}

fn tcont(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    let bps = low_rate(line, dice);
    let contract = match dice.pick(&[1, 2, 3, 4, 4]) {
        1 => format!("type = 1, fixed = {}", rate(bps)),
        2 => format!("type = 2, assured = {}", rate(bps)),
        3 => format!("type = 3, assured = {}, maximum = {}", rate(bps / 2.0), rate(bps)),
        _ => format!("type = 4, maximum = {}", rate(bps)),
    };
    vec![line.draft.home("tcont", format!("[{{ name = \"data\", {contract} }}]"))]
}

fn shaper(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    let bps = low_rate(line, dice);
    if dice.chance(0.15) {
        let classes =
            format!("[{{ match = {{ flow = \"test\" }}, rate = {}, borrow = false }}]", rate(bps));
        let queue = line.draft.home(&line.there("queue"), word("cbq"));
        return vec![queue, line.draft.home(&line.there("classes"), classes)];
    }
    let queue = if dice.chance(0.5) {
        format!("buffer = {}", line.ample_buffer(dice, bps))
    } else {
        format!("queue = {}", word(dice.pick(&["fq_codel", "cake", "fifo"])))
    };
    let in_home = line.way == Direction::Down && dice.chance(0.4);
    let key = if in_home { "lan.ingress".into() } else { line.there("shaper") };
    vec![line.draft.home(&key, format!("{{ rate = {}, {queue} }}", rate(bps)))]
}

fn policer(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    let (bps, bytes) = if dice.chance(0.5) {
        let bps = low_rate(line, dice);
        (bps, bps / 8.0 * dice.between(0.03, 0.5))
    } else {
        (
            line.bps * dice.between(0.6, 1.05),
            (line.pipe_bytes() * dice.between(0.02, 0.2)).max(4500.0),
        )
    };
    // The third kind is slow and has a small bucket too.
    let bps = if bps > 0.6 * line.bps && dice.chance(0.4) { low_rate(line, dice) } else { bps };
    let borrows = if dice.chance(0.2) {
        format!(", excess_burst = {}", size(2.0 * bytes))
    } else {
        String::new()
    };
    let policer = format!("{{ rate = {}, burst = {}{borrows} }}", rate(bps), size(bytes));
    vec![line.draft.home(&line.there("policer"), policer)]
}

fn buffer(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    let bytes = (line.pipe_bytes() * dice.between(0.01, 0.15)).max(4600.0);
    let key = match dice.pick(&["line", "line", "line", "fast port", "fast port", "core", "shaper"])
    {
        "core" => {
            line.draft
                .set("core.rate", rate(line.bps.max(line.back_bps) * dice.between(1.05, 3.0)));
            line.add_neighbours("quiet", line.bps);
            return vec![line.draft.set("core.buffer", size(bytes))];
        }
        "shaper" => {
            let shaper =
                |buffer| format!("{{ rate = {}, buffer = {buffer} }}", rate(0.98 * line.bps));
            let (ample, small) = (shaper(line.ample_buffer(dice, line.bps)), shaper(size(bytes)));
            line.draft.home(&line.there("shaper"), ample);
            return vec![line.draft.home(&line.there("shaper"), small)];
        }
        "fast port" => {
            line.draft.home(&line.there("port"), rate(line.bps * dice.between(2.0, 20.0)));
            line.there("buffer")
        }
        _ => line.there("buffer"),
    };
    vec![line.draft.home(&key, size(bytes))]
}

fn queue_delay(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    line.draft.home(&line.there("queue"), word("fifo"));
    vec![line.draft.home(&line.there("buffer"), time(dice.between(0.2, 2.0)))]
}

fn loss(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    vec![line.draft.home(&line.there("loss"), format!("\"{:.3} %\"", dice.between(0.005, 5.0)))]
}

fn ack_path(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    line.draft.home(&line.back("queue"), word("fifo"));
    if dice.chance(0.5) {
        line.draft.set("tcp.ack_every", dice.pick(&[1, 2]));
        // A camera would fill so thin a path by itself.
        line.draft.home("flow.camera.count", 0);
        let thin = rate(line.bps / dice.between(40.0, 400.0));
        return vec![if dice.chance(0.8) {
            line.draft.home(&line.back("rate"), thin)
        } else {
            line.draft.home(&line.back("shaper"), format!("{{ rate = {thin} }}"))
        }];
    }
    line.draft.home("flow.upload.direction", word(line.way.reverse().name()));
    line.draft.home("flow.upload.count", 0);
    let buffer = line.draft.home(&line.back("buffer"), time(dice.between(0.1, 1.0)));
    vec![buffer, line.draft.home("flow.upload.count", dice.pick(&[1, 1, 4]))]
}

fn window(line: &mut Line, dice: &mut Dice, key: &str) -> Vec<Override> {
    let bytes = low_rate(line, dice) * line.rtt_s / 8.0 / line.connections;
    vec![line.draft.home(key, size(bytes.max(4500.0)))]
}

/// On a long, fast line the default is too small.
fn send_buffer(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    if line.pipe_bytes() / line.connections > 2.0 * DEFAULT_PIPE_BYTES {
        return vec![line.draft.set("tcp.send_buffer", "")];
    }
    window(line, dice, "flow.test.tcp.send_buffer")
}

fn slow_start(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    let bytes = line.pipe_bytes() * dice.between(0.1, 15.0) / line.connections;
    let start = line.draft.home("flow.test.start", time(line.warmup_s * dice.between(1.0, 1.5)));
    vec![start, line.draft.home("flow.test.size", size(bytes))]
}

fn application(line: &mut Line, dice: &mut Dice) -> Vec<Override> {
    let bps = 0.5 * low_rate(line, dice) / line.connections;
    let bytes = line.draft.home("flow.test.size", size(bps / 8.0 * dice.between(0.05, 0.5)));
    vec![bytes, line.draft.home("flow.test.offered_rate", rate(bps))]
}
