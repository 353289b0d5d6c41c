# build.py puts this file and the Linux binaries into target/packages/container. Build that folder.
FROM debian:bookworm-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home zeromcp

ARG TARGETARCH
COPY ${TARGETARCH}/zeromcp /usr/local/bin/zeromcp

# A number lets Kubernetes check that the user is not root.
USER 10001
WORKDIR /home/zeromcp
ENV ZEROMCP_CONFIG=/etc/zeromcp/zeromcp.config.json
EXPOSE 4242
ENTRYPOINT ["zeromcp"]
# zeromcp refuses to listen here unless the configuration says who may connect.
CMD ["serve", "--http", "0.0.0.0:4242"]
