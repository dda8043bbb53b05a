cmake_minimum_required(VERSION 3.16.3...3.28)

project(LeftAtrium)

set(LEFTATRIUM_REPOSITORY "SlicerLeftAtrium/SlicerLeftAtrium" CACHE STRING
  "The GitHub owner and name under which this extension is published")
set(pictures "https://raw.githubusercontent.com/${LEFTATRIUM_REPOSITORY}/main/Resources")

set(EXTENSION_HOMEPAGE "https://github.com/${LEFTATRIUM_REPOSITORY}")
set(EXTENSION_CONTRIBUTORS "The SlicerLeftAtrium contributors")
set(EXTENSION_DESCRIPTION "Segments the left atrial appendage on contrast CT and the left atrium on MRI, in seconds and offline, with volume and surface-distance views.")
set(EXTENSION_ICONURL "${pictures}/LeftAtrium.png")
set(EXTENSION_SCREENSHOTURLS "${pictures}/Screenshots/appendage-panel.png ${pictures}/Screenshots/surface-distance.png")
set(EXTENSION_DEPENDS PyTorch)

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(leftatrium)
add_subdirectory(LAASegmentation)
add_subdirectory(LASegmentation)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
