use std::io::Read;

use skillyard_host::{Home, hook};

use crate::{Context, DONE, Outcome, output::shell_word};

pub(super) fn run(cx: &Context, home: &Home, prints_settings: bool) -> Outcome {
    if prints_settings {
        // The client's shell may have another PATH, and other variables, than this one.
        let paths = [std::env::current_exe()?, std::path::absolute(home.folder().parent().unwrap_or(home.folder()))?];
        let [program, home] = paths.map(|path| shell_word(&path.to_string_lossy()));
        cx.out.lines(&format!("{:#}", hook::settings(&format!("{program} gateway hook --home {home}"))));
        return DONE;
    }
    let mut event = Vec::new();
    std::io::stdin().read_to_end(&mut event)?;
    hook::answer(home, &event).iter().for_each(|answer| crate::output::Output::new(true).result(answer, |_| ()));
    DONE
}
