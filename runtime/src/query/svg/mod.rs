//! Draws the graph of a query's pipelines, and the timeline of a run.

mod graph;
mod timeline;

pub(super) use self::graph::Card;
pub(super) use self::timeline::Timeline;

/// Of the monospace font, in pixels.
const CHARACTER: f64 = 7.3;
const LINE: f64 = 16.0;
const MARGIN: f64 = 16.0;

const INK: &str = "#1f2328";
const FAINT: &str = "#59636e";

/// Paul Tol's light scheme, which colour-blind readers can tell apart.
fn colour(pipeline: usize) -> &'static str {
    const COLOURS: [&str; 8] = ["#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33", "#aaaa00"];
    COLOURS[pipeline % COLOURS.len()]
}

pub(super) fn draw(cards: &[Card], timeline: Option<Timeline<'_>>) -> String {
    let mut canvas = Canvas::default();
    let (width, mut height) =
        graph::draw(cards, if timeline.is_some() { timeline::LEAST_WIDTH } else { 0.0 }, &mut canvas);
    if let Some(timeline) = timeline {
        height = timeline.draw(height, width, &mut canvas);
    }
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="12">
<rect width="100%" height="100%" fill="white"/>
{}</svg>
"#,
        canvas.0
    )
}

#[derive(Default)]
struct Canvas(String);

impl Canvas {
    fn rectangle(&mut self, [x, y, width, height]: [f64; 4], fill: &str, stroke: &str) {
        self.0 += &format!(
            "<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\" fill=\"{fill}\" stroke=\"{stroke}\"/>\n"
        );
    }

    fn path(&mut self, path: &str, fill: &str) {
        self.0 += &format!("<path d=\"{path}\" fill=\"{fill}\" stroke=\"{FAINT}\"/>\n");
    }

    /// `y` is the top of the line. `anchor` is `start`, `middle` or `end`.
    fn text(&mut self, [x, y]: [f64; 2], anchor: &str, fill: &str, text: &str) {
        let text = crate::base::text::escaped(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let y = y + LINE - 4.0;
        self.0 += &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\" fill=\"{fill}\">{text}</text>\n");
    }
}
