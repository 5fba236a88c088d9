//! What every operation of the OpenAPI document has in common.

use skillyard_api::{ErrorBody, LogFormat};
use utoipa::{
    PartialSchema,
    openapi::{
        Content, OpenApi, Ref, RefOr, Required, ResponseBuilder,
        path::{Parameter, ParameterBuilder, ParameterIn},
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

#[derive(utoipa::OpenApi)]
#[openapi(info(title = "Skillyard", description = "Any write may carry an `Idempotency-Key` header. Sent again with it and the same body, the write is not carried out twice."), components(schemas(ErrorBody)), security(("token" = [])))]
pub(super) struct Document;

/// Adds the token, the refusals, and the parameters that each path names.
pub(super) fn complete(document: &mut OpenApi) {
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let refusal = ResponseBuilder::new().description("Refused or failed.");
    let refusal = refusal.content("application/json", Content::new(Some(Ref::from_schema_name("ErrorBody")))).build();
    for (path, item) in &mut document.paths.paths {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete].into_iter().flatten()
        {
            for response in operation.responses.responses.values_mut() {
                if let RefOr::T(response) = response {
                    response.description = "Done.".into();
                }
            }
            operation.responses.responses.insert("default".into(), refusal.clone().into());
            let in_path = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
            operation.parameters.get_or_insert_default().splice(..0, in_path.map(|name| path_parameter(name).into()));
        }
    }
}

fn path_parameter(name: &str) -> Parameter {
    let schema = match name {
        "id" | "eval" | "task" => i64::schema(),
        "right" => Ref::from_schema_name("Right").into(),
        "format" => LogFormat::schema(),
        _ => String::schema(),
    };
    ParameterBuilder::new()
        .name(name)
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .schema(Some(schema))
        .build()
}
