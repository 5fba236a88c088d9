//! rmcp's own `SkillCatalog` behind its HTTP transport: no sessions, plain JSON answers and no authentication.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    handler::server::skill_catalog::SkillCatalog,
    model::*,
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};

type Context = RequestContext<RoleServer>;
type Reply<T> = Result<T, ErrorData>;

pub(crate) fn serve(folder: &Path) -> Result<()> {
    // Both live as long as the process, and plain references spare each request a clone.
    let catalog = &*Box::leak(Box::new(SkillCatalog::from_dir(folder)?));
    let config = StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(true);
    let service = StreamableHttpService::new(|| Ok(Peer(catalog)), Arc::new(NeverSessionManager::default()), config);
    let service = &*Box::leak(Box::new(service));
    super::listener::serve(move |request| service.handle(request))
}

struct Peer(&'static SkillCatalog);

impl Peer {
    fn load_skill(&self, arguments: &JsonObject) -> Option<String> {
        let uri = format!("skill://{}/SKILL.md", arguments.get("skill")?.as_str()?);
        match self.0.read_resource(&uri)?.contents.pop()? {
            ResourceContents::TextResourceContents { text, .. } => Some(text),
            _ => None,
        }
    }
}

impl ServerHandler for Peer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_resources().enable_tools().enable_skills().build())
    }

    async fn list_skills(&self, _: Option<PaginatedRequestParams>, _: Context) -> Reply<ListSkillsResult> {
        Ok(self.0.list_skills())
    }

    async fn get_skill(&self, params: GetSkillRequestParams, _: Context) -> Reply<GetSkillResult> {
        self.0.get_skill(&params.uri)
    }

    async fn read_resource(&self, params: ReadResourceRequestParams, _: Context) -> Reply<ReadResourceResponse> {
        match self.0.read_resource(&params.uri) {
            Some(file) => Ok(file.into()),
            None => Err(ErrorData::resource_not_found(params.uri, None)),
        }
    }

    async fn call_tool(&self, params: CallToolRequestParams, _: Context) -> Reply<CallToolResponse> {
        let arguments = params.arguments.as_ref().filter(|_| params.name == "load_skill");
        match arguments.and_then(|arguments| self.load_skill(arguments)) {
            Some(text) => Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into()),
            None => Err(ErrorData::invalid_params("no such tool or skill", None)),
        }
    }
}
