# What `cmake --install` installs. `make dist` packs the same files.
include(GNUInstallDirs)

set(staged ${PROJECT_BINARY_DIR}/staged)
# Installing builds this target, so that `make` need not.
add_custom_target(
  staged
  COMMAND ${CMAKE_COMMAND} -E make_directory ${staged}
  COMMAND ${CMAKE_COMMAND} -E create_symlink berth ${staged}/kubectl-berth
  COMMAND ${CMAKE_COMMAND} -E create_symlink berth.1 ${staged}/kubectl-berth.1
  COMMAND berth completion bash > ${staged}/berth
  COMMAND berth completion fish > ${staged}/berth.fish
  COMMAND berth completion zsh > ${staged}/berth.zsh
  COMMAND berth man-page > ${staged}/berth.1)

install(TARGETS berth)
install(CODE "execute_process(COMMAND \"${CMAKE_COMMAND}\" --build \"${PROJECT_BINARY_DIR}\" --target staged OUTPUT_QUIET)")
install(FILES ${staged}/kubectl-berth TYPE BIN)
install(FILES ${staged}/berth DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${staged}/berth.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES ${staged}/berth.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _berth)
install(FILES ${staged}/berth.1 ${staged}/kubectl-berth.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(DIRECTORY deploy/chart deploy/github-action deploy/monitoring DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
install(FILES deploy/scheduler-policy.yaml deploy/static-pod.yaml deploy/static-pod-policies.yaml deploy/static-pod-healing.yaml
              deploy/static-pod-peers.yaml deploy/reader.yaml deploy/rebalancer.yaml deploy/gitlab-ci.yaml
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
