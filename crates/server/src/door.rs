//! Which part of the server a path leads to.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Door {
    Mcp,
    Install,
    ControlPlane,
    Rest,
    OAuth,
    Pages,
}

impl Door {
    pub(crate) fn of(path: &str) -> Self {
        // One slash only: `//mcp/P` must not pass for `/mcp`, which serves all of a person's profiles.
        match path.strip_prefix('/').unwrap_or(path).split('/').next().unwrap_or_default() {
            "mcp" if crate::install::is_below_a_profile(path) => Self::Install,
            "mcp" => Self::Mcp,
            _ if path.trim_end_matches('/') == crate::manage::PATH => Self::ControlPlane,
            "api" => Self::Rest,
            "oauth" | ".well-known" => Self::OAuth,
            _ => Self::Pages,
        }
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Mcp => "mcp",
            Self::Install => "install",
            Self::ControlPlane => "control_plane",
            Self::Rest => "rest",
            Self::OAuth => "oauth",
            Self::Pages => "pages",
        }
    }
}
