# What `cmake --install` installs, and the .deb that `cpack` makes of it.
include(GNUInstallDirs)

set(staged ${PROJECT_BINARY_DIR}/staged)
# Installing builds this target, so that `make` need not.
add_custom_target(
  staged
  COMMAND ${CMAKE_COMMAND} -E make_directory ${staged}
  COMMAND ${CMAKE_COMMAND} -E create_symlink berth ${staged}/kubectl-berth
  COMMAND berth completion bash > ${staged}/berth
  COMMAND berth completion fish > ${staged}/berth.fish)

install(TARGETS berth)
install(CODE "execute_process(COMMAND \"${CMAKE_COMMAND}\" --build \"${PROJECT_BINARY_DIR}\" --target staged OUTPUT_QUIET)")
install(FILES ${staged}/kubectl-berth TYPE BIN)
install(FILES ${staged}/berth DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${staged}/berth.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(DIRECTORY deploy/chart deploy/monitoring DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)
install(FILES deploy/scheduler-policy.yaml deploy/static-pod.yaml deploy/static-pod-policies.yaml deploy/static-pod-healing.yaml
              deploy/static-pod-peers.yaml deploy/reader.yaml
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/deploy)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The berth maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "A Kubernetes scheduler that decides as kube-scheduler does, on a cluster or on files")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_STRIP_FILES ON)
include(CPack)
