FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/cli --root /usr/local

FROM debian:bookworm-slim
# git is for sources.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system skillyard && install -d -m 700 -o skillyard /data
COPY --from=build /usr/local/bin/skillyard /usr/local/bin/
USER skillyard
ENV SKILLYARD_DATA=/data SKILLYARD_LISTEN=0.0.0.0:7070 SKILLYARD_LOG_FORMAT=json
VOLUME /data
EXPOSE 7070
ENTRYPOINT ["skillyard"]
CMD ["serve"]
