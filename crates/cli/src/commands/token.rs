use skillyard_api::{NewToken, Token};
use skillyard_format::UserName;

use crate::{Context, DONE, Outcome};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Create a token, and print it alone. It cannot be shown again
    Create {
        /// Whose token it is [default: yours]
        #[arg(long, short)]
        user: Option<UserName>,
        /// What it is for
        #[arg(long, default_value = "", hide_default_value = true)]
        name: String,
    },
    /// List a user's tokens, without their secrets
    List {
        /// [default: you]
        #[arg(long, short)]
        user: Option<UserName>,
    },
    /// Stop a token from working, at once
    Revoke {
        /// From `token list`
        id: i64,
    },
}

pub(crate) fn run(cx: &Context, command: Command) -> Outcome {
    let client = cx.connection.client()?;
    let or_me = |user: Option<UserName>| user.map_or_else(|| client.me().map(|me| me.name), Ok);
    match command {
        Command::Create { user, name } => {
            cx.out
                .result(&client.create_token(&or_me(user)?, &NewToken { name })?, |issued| cx.out.line(&issued.token));
        }
        Command::List { user } => cx.out.result(&client.tokens(&or_me(user)?)?, |list| {
            let row = |it: &Token| {
                [
                    it.id.to_string(),
                    it.user.to_string(),
                    it.created_at.strftime("%Y-%m-%d %H:%M UTC").to_string(),
                    it.name.clone(),
                ]
            };
            cx.out.table(["ID", "USER", "CREATED", "NAME"], list.tokens.iter().map(row));
        }),
        Command::Revoke { id } => {
            client.revoke_token(id)?;
            cx.out.result(&serde_json::json!({"revoked": id}), |_| cx.out.line(format_args!("Revoked token {id}.")));
        }
    }
    DONE
}
