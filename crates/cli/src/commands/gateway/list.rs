use serde::Serialize;
use skillyard_format::Label;
use skillyard_host::{Error, Host, Limits, SkillRef, Standing};

use crate::{Context, Outcome, failure_if};

#[derive(Serialize)]
struct Server {
    label: Label,
    address: String,
    trusted_key: Option<String>,
    problem: Option<String>,
    skills: Vec<Skill>,
}

#[derive(Serialize)]
struct Skill {
    /// Or its URI, if it is declined.
    skill: String,
    status: &'static str,
    may_run: bool,
    reason: Option<String>,
    same_name_as: Vec<String>,
}

pub(super) async fn run(cx: &Context, host: &Host, only: Option<Label>) -> Outcome {
    only.iter().try_for_each(|label| host.home().server(label).map(drop))?;
    // All of them in any case, since names collide across servers.
    let (mut listings, mut servers) = (Vec::new(), Vec::new());
    for (label, early) in
        host.listings().await?.into_iter().filter(|(label, _)| only.as_ref().is_none_or(|it| it == label))
    {
        let listing = if early.is_some() { early } else { host.listing(&label, Limits::default().listing_time).await };
        listings.push((label, listing));
    }
    for (label, listing) in listings {
        let (server, mut skills) = (host.home().server(&label).ok(), Vec::new());
        for entry in listing.iter().flat_map(|it| it.entries.values()) {
            let skill = SkillRef::new(&label, entry);
            let (status, may_run, reason) = match host.home().peek(&skill, entry.clone()) {
                Ok(offer) => (word(offer.standing), offer.may_run, None),
                Err(error) => ("refused", false, Some(error.in_full())),
            };
            skills.push(Skill {
                same_name_as: host.namesakes(&skill, entry.name()).iter().map(ToString::to_string).collect(),
                skill: skill.to_string(),
                status,
                may_run,
                reason,
            });
        }
        for (uri, why) in listing.iter().flat_map(|it| &it.declined) {
            let (skill, reason) = (format!("{uri:.200}"), Some(why.to_string()));
            skills.push(Skill { skill, status: "refused", may_run: false, reason, same_name_as: Vec::new() });
        }
        let problem = listing.map_or(Some(Error::Timeout.to_string()), |it| it.failure.as_ref().map(Error::in_full));
        let (address, trusted_key) =
            server.map(|it| (it.address.to_string(), it.trust.map(|it| it.key.to_string()))).unwrap_or_default();
        servers.push(Server { label, address, trusted_key, problem, skills });
    }
    cx.out.result(&serde_json::json!({"servers": servers}), |_| {
        if servers.is_empty() {
            cx.out.line("There is no server yet. Add one with `skillyard gateway add LABEL URL`.");
        }
        for Server { label, address, trusted_key, problem, skills } in &servers {
            cx.out.heading(format_args!("{label}: {address}{}", if trusted_key.is_some() { ", trusted" } else { "" }));
            for Skill { skill, status, may_run, reason, same_name_as } in skills {
                cx.out.status(status, format_args!("{skill}{}", if *may_run { ", may run code" } else { "" }));
                reason.iter().for_each(|reason| cx.out.detail(reason));
                same_name_as.iter().for_each(|other| cx.out.detail(format_args!("It has the same name as {other}.")));
            }
            problem.iter().for_each(|problem| cx.out.status("error", problem));
        }
    });
    failure_if(servers.iter().any(|server| server.problem.is_some()))
}

fn word(standing: Standing) -> &'static str {
    match standing {
        Standing::New => "new",
        Standing::Changed => "changed",
        Standing::Approved => "approved",
        Standing::Signed => "signed",
    }
}
