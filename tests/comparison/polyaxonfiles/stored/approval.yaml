isApproved: false
tags: [reviewed]
