//! The one table, sorted by distance from the floor.

use std::time::Duration;

use crate::report::{Table, time, verdict};

#[derive(Clone, Copy)]
struct Cell {
    took: Duration,
    floor: Duration,
}

struct Row {
    interface: String,
    what: String,
    cells: Vec<Option<Cell>>,
}

#[derive(Default)]
pub(super) struct Sheet {
    columns: Vec<String>,
    rows: Vec<Row>,
    notes: Vec<String>,
    has_missed: bool,
}

impl Cell {
    fn distance(&self) -> f64 {
        self.took.div_duration_f64(self.floor)
    }
}

impl Row {
    fn worst(&self) -> Option<Cell> {
        self.cells.iter().flatten().copied().max_by(|a, b| a.distance().total_cmp(&b.distance()))
    }
}

impl Sheet {
    pub(super) fn add_column(&mut self, heading: String) {
        eprintln!("{heading}");
        self.columns.push(heading);
    }

    pub(super) fn record(&mut self, interface: &str, what: &str, took: Duration, floor: Duration) {
        eprintln!("  {interface}, {what}: {} against {}", time(took), time(floor));
        let at = self.rows.iter().position(|row| row.interface == interface && row.what == what).unwrap_or_else(|| {
            self.rows.push(Row { interface: interface.into(), what: what.into(), cells: Vec::new() });
            self.rows.len() - 1
        });
        self.rows[at].cells.resize(self.columns.len() - 1, None);
        self.rows[at].cells.push(Some(Cell { took, floor }));
    }

    pub(super) fn note(&mut self, text: &str) {
        self.notes.push(format!("- {}: {text}.", self.columns.last().map_or("", String::as_str)));
    }

    pub(super) fn hold_to(&mut self, limit: Duration, what: &str, took: Duration) {
        self.has_missed |= took > limit;
        self.note(&format!("{what} took {}, against {}: {}", time(took), time(limit), verdict(took <= limit)));
    }

    /// Whether every limit was kept.
    pub(super) fn print(mut self) -> bool {
        let distance = |row: &Row| row.worst().map_or(0.0, |cell| cell.distance());
        self.rows.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        let columns = self.columns.iter().map(String::as_str);
        let mut table =
            Table::new(&Vec::from_iter(["What", "Through"].into_iter().chain(columns).chain(["Floor", "Times"])));
        for row in &mut self.rows {
            row.cells.resize(self.columns.len(), None);
            let times = row.cells.iter().map(|cell| cell.map(|cell| millis(cell.took)).unwrap_or_default());
            let worst = row.worst().into_iter().flat_map(|cell| [millis(cell.floor), rounded(cell.distance())]);
            table.row([row.what.clone(), row.interface.clone()].into_iter().chain(times).chain(worst));
        }
        println!("Milliseconds by the wall clock. The floor is that of the cell that is farthest from its own.\n");
        table.print();
        self.notes.iter().for_each(|note| println!("{note}"));
        !self.has_missed
    }
}

fn millis(duration: Duration) -> String {
    rounded(duration.as_secs_f64() * 1e3)
}

fn rounded(number: f64) -> String {
    format!("{number:.*}", usize::from(number < 9.95) + usize::from(number < 0.995))
}
