//! The chart of wall times, as SVG.

use std::fmt::Write;

use crate::Race;

const WIDTH: usize = 760;
const BARS_FROM: f64 = 230.0;
const LONGEST_BAR: f64 = 440.0;
const ROW_HEIGHT: usize = 44;
const TOP: usize = 44;
const SERIES: [(&str, &str); 2] = [("ll2mlir", "#0b6bcb"), ("mlir-translate 22", "#9aa3ad")];

/// Two bars for each input, all on one linear scale.
pub fn draw(races: &[Race]) -> String {
    let height = TOP + ROW_HEIGHT * races.len() + 8;
    let slowest = races.iter().map(|race| race.ours.wall.max(race.peer.wall)).fold(0.0, f64::max);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
<text x="12" y="24" font-weight="bold">Wall time, less is better</text>
"#
    );
    for (index, (name, colour)) in SERIES.into_iter().enumerate() {
        bar(&mut svg, (BARS_FROM + 110.0 * index as f64, 12), 15.0, colour, name);
    }
    for (row, race) in races.iter().enumerate() {
        let y = TOP + ROW_HEIGHT * row;
        let name = race.name.replace('&', "&amp;").replace('<', "&lt;");
        let _ = writeln!(svg, r#"<text x="12" y="{}">{name}</text>"#, y + 13);
        let size = race.input_megabytes;
        let _ = writeln!(svg, r#"<text x="12" y="{}" fill="gray">{size:.1} MB</text>"#, y + 29);
        let ratio = format!(", {:.0} times as fast", race.peer.wall / race.ours.wall);
        for (index, (wall, remark)) in
            [(race.ours.wall, &*ratio), (race.peer.wall, "")].iter().enumerate()
        {
            let (length, label) = (LONGEST_BAR * wall / slowest, format!("{wall:.3} s{remark}"));
            bar(&mut svg, (BARS_FROM, y + 17 * index), length, SERIES[index].1, &label);
        }
    }
    svg + "</svg>\n"
}

fn bar(svg: &mut String, (x, y): (f64, usize), length: f64, colour: &str, label: &str) {
    let _ =
        writeln!(svg, r#"<rect x="{x}" y="{y}" width="{length:.1}" height="15" fill="{colour}"/>"#);
    let _ = writeln!(svg, r#"<text x="{:.1}" y="{}">{label}</text>"#, x + length + 6.0, y + 12);
}
