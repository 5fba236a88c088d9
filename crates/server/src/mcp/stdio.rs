use std::sync::Arc;

use rmcp::ServiceExt;
use skillyard_format::ProfileName;
use skillyard_registry::{Credentials, Registry};

use super::handler::Handler;

/// Serves a public profile on standard input and output, until the client goes away.
pub async fn serve_stdio(
    registry: &Arc<Registry>,
    profile: &ProfileName,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let handler = Handler::For(registry.reader(Credentials::new(None), Some(profile.as_str()))?);
    handler.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
